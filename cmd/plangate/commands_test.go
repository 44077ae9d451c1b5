package main

import (
	"bytes"
	"encoding/base64"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/zstd"
	"github.com/rogpeppe/go-internal/testscript"

	"plangate/internal/engine"
	"plangate/internal/report"
	"plangate/internal/seal"
	"plangate/internal/testbed"
)

// commands are the scripts' own. None may be negated.
var commands = map[string]func(*testscript.TestScript, bool, []string){
	// stacks NAME: copies testdata/stacks/NAME to ./repo, commits all that is there, and enters it.
	"stacks": command(func(ts *testscript.TestScript, args []string) {
		repo := ts.MkAbs("repo")
		for _, name := range args {
			ts.Check(os.CopyFS(repo, os.DirFS(filepath.Join(testbed.Root(), "testdata", "stacks", name))))
		}
		ts.Check(filepath.WalkDir(repo, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			text := regexp.MustCompile(`@([A-Z_]+)@`).ReplaceAllStringFunc(ts.ReadFile(path), func(name string) string { return ts.Getenv(strings.Trim(name, "@")) })
			return os.WriteFile(path, []byte(text), 0o666)
		}))
		ts.Check(ts.Chdir(repo))
		appendTo(ts, ".gitignore", ".terraform/\n.terragrunt-cache/\n*.tfstate*\n.terraform.lock.hcl\n")
		shell(ts, "git init -q -b main && git add -A && git commit -qm start")
	}),
	// commit: commits everything.
	"commit": command(func(ts *testscript.TestScript, _ []string) {
		shell(ts, "git add -A && git commit -q --allow-empty -m change")
	}),
	// merge BRANCH: squashes the branch onto main, and stays there.
	"merge": command(func(ts *testscript.TestScript, args []string) {
		shell(ts, "git checkout -q main && git merge -q --squash "+args[0]+" && git commit -qm "+args[0])
	}),
	// job NAME: enters a fresh clone of ./repo at another path.
	"job": command(func(ts *testscript.TestScript, args []string) {
		dir := filepath.Join(ts.Getenv("WORK"), "jobs", args[0])
		ts.Check(ts.Exec("git", "clone", "-q", filepath.Join(ts.Getenv("WORK"), "repo"), dir))
		ts.Check(ts.Chdir(dir))
	}),
	// edit FILE OLD NEW: replaces text that must be there.
	"edit": command(func(ts *testscript.TestScript, args []string) {
		text := ts.ReadFile(args[0])
		if !strings.Contains(text, args[1]) {
			ts.Fatalf("%s has no %q", args[0], args[1])
		}
		ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, args[1], args[2])), 0o666))
	}),
	// add FILE LINE...: appends lines.
	"add": command(func(ts *testscript.TestScript, args []string) {
		appendTo(ts, args[0], strings.Join(args[1:], "\n")+"\n")
	}),
	// exits CODE PROGRAM ARG...: runs a program that must exit with CODE.
	"exits": command(func(ts *testscript.TestScript, args []string) {
		if code := engine.ExitCode(ts.Exec(args[1], args[2:]...)); strconv.Itoa(code) != args[0] {
			ts.Fatalf("exit code %d, want %s", code, args[0])
		}
	}),
	// deploy STACK...: plans and applies each, whatever it replaces.
	"deploy": command(func(ts *testscript.TestScript, args []string) {
		for _, stack := range args {
			ts.Check(ts.Exec("plangate", "plan", stack))
			ts.Check(ts.Exec("plangate", "apply", stack, "--allow-replace=*", "--allow-destroy=*"))
		}
	}),
	// finds STACK [RULE...]: check must give exactly these rules, and the exit code to match.
	"finds": command(func(ts *testscript.TestScript, args []string) {
		code := engine.ExitCode(ts.Exec("plangate", "check", "--json", args[0]))
		var r report.Report
		ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &r))
		var rules []string
		blocked := 0
		for _, s := range r.Stacks {
			for _, f := range s.Findings {
				if rules = append(rules, f.Rule); f.Severity == "deny" {
					blocked = 3
				}
			}
		}
		slices.Sort(rules)
		if want := slices.Sorted(slices.Values(args[1:])); !slices.Equal(slices.Compact(rules), want) || code != blocked {
			ts.Fatalf("rules %v and exit code %d, want rules %v", rules, code, want)
		}
	}),
	// says STACK=WORD...: the last JSON report must have exactly these stacks, each with its verdict.
	"says": command(func(ts *testscript.TestScript, args []string) {
		var r report.Report
		ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &r))
		var words []string
		for _, s := range r.Stacks {
			words = append(words, s.Stack+"="+s.Word())
		}
		if slices.Sort(words); !slices.Equal(words, slices.Sorted(slices.Values(args))) {
			ts.Fatalf("the report says %v", words)
		}
	}),
	// note NAME KEY: sets the variable NAME to the last string of that key in the last JSON output.
	"note": command(func(ts *testscript.TestScript, args []string) {
		found := regexp.MustCompile(`"`+args[1]+`": "(.*)"`).FindAllStringSubmatch(ts.ReadFile("stdout"), -1)
		if found == nil {
			ts.Fatalf("there is no %s", args[1])
		}
		ts.Setenv(args[0], found[len(found)-1][1])
	}),
	// follow [-CODE] [LABEL]: runs, in a shell, the last command that the last report suggested. It must exit with CODE.
	"follow": command(func(ts *testscript.TestScript, args []string) {
		code := "0"
		if len(args) > 0 && strings.HasPrefix(args[0], "-") {
			code, args = args[0][1:], args[1:]
		}
		label := strings.Join(args, " ")
		suggested := regexp.MustCompile(`(?m)^ +`+label+`[a-z, ]*: ((?:plangate|git) .*)$`).FindAllStringSubmatch(ts.ReadFile("stdout"), -1)
		if len(suggested) == 0 {
			ts.Fatalf("no command was suggested")
		}
		shell(ts, suggested[len(suggested)-1][1]+"; test $? = "+code)
	}),
	// nowhere TEXT PATH...: TEXT is not in the last output, nor in any file below the paths, even inside an envelope.
	"nowhere": command(func(ts *testscript.TestScript, args []string) {
		places := map[string]string{"stdout": ts.ReadFile("stdout"), "stderr": ts.ReadFile("stderr")}
		for _, root := range args[1:] {
			ts.Check(filepath.WalkDir(ts.MkAbs(root), func(path string, entry fs.DirEntry, err error) error {
				if err == nil && entry.Type().IsRegular() {
					places[path] = ts.ReadFile(path)
				}
				return err
			}))
		}
		for place, text := range places {
			if payload := regexp.MustCompile(`"payload":"([^"]*)"`).FindStringSubmatch(text); payload != nil {
				decoded, err := base64.StdEncoding.DecodeString(payload[1])
				ts.Check(err)
				text += string(decoded)
			}
			if strings.Contains(text, args[0]) {
				ts.Fatalf("%s holds %q", place, args[0])
			}
		}
	}),
	// assert_not_stored TEXT: TEXT is in no decrypted object of the directory $PLANGATE_STORE.
	"assert_not_stored": command(func(ts *testscript.TestScript, args []string) {
		key, err := seal.ParseKey(ts.Getenv("PLANGATE_KEY"))
		ts.Check(err)
		objectCount := 0
		ts.Check(filepath.WalkDir(ts.Getenv("PLANGATE_STORE"), func(path string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != ".age" {
				return err
			}
			compressed, err := key.Decrypt(strings.NewReader(ts.ReadFile(path)))
			ts.Check(err)
			archive, err := zstd.NewReader(compressed)
			ts.Check(err)
			defer archive.Close()
			content, err := io.ReadAll(archive)
			if objectCount++; bytes.Contains(content, []byte(args[0])) {
				ts.Fatalf("%s contains %q", path, args[0])
			}
			return err
		}))
		if objectCount == 0 {
			ts.Fatalf("the store has no encrypted object")
		}
	}),
	// spy TOOL...: logs each start of the tools to $WORK/started.
	"spy": command(func(ts *testscript.TestScript, args []string) {
		dir := filepath.Join(ts.Getenv("WORK"), "spies")
		ts.Check(os.MkdirAll(dir, 0o777))
		for _, tool := range args {
			actual, err := exec.LookPath(tool)
			ts.Check(err)
			script := "#!/bin/sh\necho \"" + tool + " $*\" >> " + ts.Getenv("WORK") + "/started\nexec " + actual + " \"$@\"\n"
			ts.Check(os.WriteFile(filepath.Join(dir, tool), []byte(script), 0o755))
		}
		ts.Setenv("PATH", dir+string(os.PathListSeparator)+ts.Getenv("PATH"))
	}),
	// await FILE: waits for a file to exist.
	"await": command(func(ts *testscript.TestScript, args []string) {
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
			if _, err := os.Stat(ts.MkAbs(args[0])); err == nil {
				return
			}
		}
		ts.Fatalf("%s never appeared", args[0])
	}),
	// expire PASSWORD: ends a job's access to $HTTP_STATE.
	"expire": command(func(ts *testscript.TestScript, args []string) {
		req, err := http.NewRequest(http.MethodDelete, ts.Getenv("HTTP_STATE")+"/tokens/"+args[0], nil)
		ts.Check(err)
		resp, err := http.DefaultClient.Do(req)
		ts.Check(err)
		ts.Check(resp.Body.Close())
	}),
}

func command(run func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command cannot be negated")
		}
		run(ts, args)
	}
}

func shell(ts *testscript.TestScript, line string) { ts.Check(ts.Exec("sh", "-c", line)) }

func appendTo(ts *testscript.TestScript, name, text string) {
	ts.Check(os.MkdirAll(filepath.Dir(ts.MkAbs(name)), 0o777))
	f, err := os.OpenFile(ts.MkAbs(name), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o666)
	ts.Check(err)
	_, err = f.WriteString(text)
	ts.Check(err)
	ts.Check(f.Close())
}
