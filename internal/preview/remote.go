package preview

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"plangate/internal/checkout"
	"plangate/internal/config"
	"plangate/internal/state"
	"plangate/internal/value"
)

const addressFile = ".plangate-address"

// The engine evaluates the block's own arguments for each instance and sends
// them along, so nothing about them need be known beforehand.
const override = `data %q %q {
  backend   = "http"
  workspace = "default"
  config = {
    retry_max = 0
    address = "${file("${path.root}/` + addressFile + `")}?${urlencode(base64encode(jsonencode({
%s    })))}"
  }
}
`

// A Server answers the terraform_remote_state reads of one preview, on loopback.
type Server struct {
	server  *http.Server
	address string

	mu  sync.Mutex
	err error
}

// Serve starts a server. outputs returns nil for a state that does not exist.
func Serve(ctx context.Context, outputs func(state.RemoteRead) (map[string]state.Output, error)) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	path := "/preview/" + rand.Text()
	s := &Server{address: "http://" + listener.Addr().String() + path}
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
		read, err := parseRead(r.URL.Query())
		projected := state.State{Format: 4, Lineage: "preview", Serial: 1}
		if err == nil {
			projected.Outputs, err = outputs(read)
		}
		switch {
		case err != nil:
			s.mu.Lock()
			defer s.mu.Unlock()
			s.err = err
			w.WriteHeader(http.StatusBadRequest)
		case projected.Outputs == nil:
			w.WriteHeader(http.StatusNotFound)
		default:
			_ = json.MarshalWrite(w, projected, json.OmitZeroStructFields(true)) // the engine reports a cut reply
		}
	})
	s.server = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go s.server.Serve(listener) //nolint:errcheck // it ends only with Close
	return s, nil
}

// ParseRedirectedRead returns the arguments that the configuration gives to a block that Redirect has overridden.
func ParseRedirectedRead(read state.RemoteRead) (state.RemoteRead, error) {
	address, err := url.Parse(value.Text(read.Config["address"]))
	if err != nil {
		return state.RemoteRead{}, errors.New("the address of a redirected terraform_remote_state block is not a URL")
	}
	return parseRead(address.Query())
}

func parseRead(query map[string][]string) (read state.RemoteRead, err error) {
	for encoded := range query {
		if data, err := base64.StdEncoding.DecodeString(encoded); err == nil && json.Unmarshal(data, &read) == nil {
			return read, nil
		}
	}
	return read, Unavailablef("a terraform_remote_state block has arguments that cannot be understood")
}

// Close stops the server, and returns why it could not answer a read.
func (s *Server) Close() error {
	_ = s.server.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

var requests = regexp.MustCompile(`http://127\.0\.0\.1:\d+/preview/[^\s"]*`)

// Scrub removes the server's addresses from the engine's text: they hold the real backends' settings.
func Scrub(text string) string { return requests.ReplaceAllString(text, "(the upstream's state)") }

// Redirect points every terraform_remote_state block below a root module in the copy at a server.
func (k *Copy) Redirect(root *config.Module, s *Server) error {
	for dir, blocks := range root.RemoteStates() {
		var text strings.Builder
		for _, b := range blocks {
			fmt.Fprintf(&text, override, state.RemoteStateType, b.Name, b.Arguments)
		}
		if !checkout.Within(k.Root, dir) {
			return Unavailablef("the module in %s lies outside the repository", dir)
		}
		// It may be there already, since stacks share modules.
		err := k.write(k.Name(filepath.Join(dir, config.PreviewOverride)), strings.NewReader(text.String()), 0o600, os.O_EXCL)
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return k.write(k.Name(filepath.Join(root.Dir, addressFile)), strings.NewReader(s.address), 0o600, os.O_TRUNC)
}
