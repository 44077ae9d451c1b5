package report

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"time"

	"plangate/internal/secret"
)

// A Log carries progress and the engines' output, whole lines at a time.
type Log struct {
	mu    sync.Mutex
	w     io.Writer
	style style
}

// NewLog returns a log that writes to w.
func NewLog(w io.Writer) *Log { return &Log{w: w, style: styleFor(w)} }

// write ignores errors: a reader that has gone must not stop an apply.
func (l *Log) write(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = io.WriteString(l.w, text)
}

// Say writes one line of progress.
func (l *Log) Say(stack, format string, args ...any) {
	l.write(l.style.paint(Plain(stack+": "+fmt.Sprintf(format, args...)), faint) + "\n")
}

// heartbeat is how often long work says that it is still going.
const heartbeat = 10 * time.Second

// Doing says that work has begun, and says so again from time to time until done is called.
func (l *Log) Doing(stack, work string) (done func()) {
	l.Say(stack, "%s", work)
	return l.Still(stack, work)
}

// Still is Doing for work that is not worth a line unless it takes long.
func (l *Log) Still(stack, work string) (done func()) {
	start, ticker, stop := time.Now(), time.NewTicker(heartbeat), make(chan struct{})
	go func() {
		for {
			select {
			case <-ticker.C:
				l.Say(stack, "still %s (%s)", work, time.Since(start).Round(time.Second))
			case <-stop:
				ticker.Stop()
				return
			}
		}
	}()
	return func() { close(stop) }
}

// A Relay passes a tool's output to the log with its secrets hidden.
type Relay struct {
	log     *Log
	prefix  string
	secrets *secret.Set

	mu      sync.Mutex
	held    bool
	pending []byte
}

// Relay returns a relay that starts each line with prefix.
func (l *Log) Relay(prefix string, secrets *secret.Set) *Relay {
	return &Relay{log: l, prefix: prefix, secrets: secrets}
}

// Hold keeps all output back until Flush, for work whose secrets are known only at its end.
func (r *Relay) Hold() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.held = true
}

func (r *Relay) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pending = append(r.pending, p...)
	if i := bytes.LastIndexByte(p, '\n'); i >= 0 && !r.held {
		r.emit(len(r.pending) - len(p) + i + 1)
	}
	return len(p), nil
}

// Flush writes what was held or is left of a line.
func (r *Relay) Flush() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.held = false
	r.emit(len(r.pending))
}

// Discard drops what was held.
func (r *Relay) Discard() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pending = nil
}

var colourCode = regexp.MustCompile(`\x1b\[[0-9;]*m`)

func (r *Relay) emit(n int) {
	r.WriteUnmasked(r.secrets.Mask(colourCode.ReplaceAllString(string(r.pending[:n]), "")))
	r.pending = r.pending[n:]
}

// WriteUnmasked writes whole lines that hold no secret, at once.
func (r *Relay) WriteUnmasked(text string) {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(r.log.style.paint(Plain(r.prefix), faint) + r.log.style.engineLine(line) + "\n")
	}
	r.log.write(out.String())
}

var diffColours = map[string]string{"+": green, "-": red, "~": yellow, "-/+": red, "+/-": red, "#": bold, "Error:": red, "Warning:": yellow}

// engineLine colours a line by its first word. The engine's own colours are
// turned off, since their codes could split a secret.
func (s style) engineLine(line string) string {
	line = Plain(strings.TrimRight(line, "\r\n"))
	first, _, _ := strings.Cut(strings.TrimSpace(line), " ")
	if colour, ok := diffColours[first]; ok {
		return s.paint(line, colour)
	}
	return line
}
