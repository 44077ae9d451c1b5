package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"

	"plangate/internal/seal"
	"plangate/internal/testbed"
)

// offline runs the test again in a network of its own that has only loopback, and
// reports whether this is that run. act looks outward at every start, whatever its flags.
func offline(t *testing.T) bool {
	const inside = "PIPELINES_OFFLINE"
	if os.Getenv(inside) == "" {
		cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$/"+os.Getenv("PIPELINE"), fmt.Sprint("-test.v=", testing.Verbose()))
		cmd.Env = append(os.Environ(), inside+"=1")
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		out, err := cmd.CombinedOutput()
		if t.Logf("%s", out); err != nil {
			t.Fatal(err)
		}
		return false
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err == nil {
		loopback, _ := unix.NewIfreq("lo") // the name is short enough
		loopback.SetUint16(unix.IFF_UP)
		err = unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback)
	}
	if err != nil {
		t.Fatal(err)
	}
	return true
}

// TestPipelines runs testdata/script/pipelines against MinIO and a stand-in for the hosts' APIs.
// PIPELINE=NAME picks one script.
func TestPipelines(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "git", "terraform", "minio", "act", "actionlint", "rsync", "gitlab-ci-local")
	if !offline(t) {
		return
	}
	minio := testbed.MinIO(t)
	goEnv, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	caches := strings.Split(string(goEnv), "\n")
	all := maps.Clone(commands)
	maps.Copy(all, forgeCommands)
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join(testbed.Root(), "testdata", "script", "pipelines"), Cmds: all, RequireExplicitExec: true, RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			bucket, err := minio.NewBucket()
			if err != nil {
				return err
			}
			key, err := seal.NewSecret()
			if err != nil {
				return err
			}
			binary, err := exec.LookPath("plangate")
			env.Values["forge"] = testbed.NewForge(t)
			env.Vars = append(append(env.Vars, minio.Env()...),
				"HOME="+env.WorkDir, "ROOT="+testbed.Root(), "BINARY="+binary, "BUCKET="+bucket, "HTTP_STATE="+testbed.HTTPState(t),
				"KEY="+key, "STORE=s3://"+bucket+"/gate", "TOKEN="+testbed.ForgeToken, "READ_ONLY="+testbed.ReadOnlyToken,
				"GOCACHE="+caches[0], "GOMODCACHE="+caches[1], "GOPROXY=off",
				"GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com")
			return err
		},
	})
}

// onForge returns a command whose first argument is a request's number.
func onForge(run func(ts *testscript.TestScript, f *testbed.Forge, n int, args []string)) func(*testscript.TestScript, bool, []string) {
	return command(func(ts *testscript.TestScript, args []string) {
		f := ts.Value("forge").(*testbed.Forge)
		f.Lock()
		defer f.Unlock()
		n, err := strconv.Atoi(args[0])
		ts.Check(err)
		if f.Requests[n] == nil {
			f.Requests[n] = &testbed.Request{}
		}
		run(ts, f, n, args[1:])
	})
}

func git(ts *testscript.TestScript, args ...string) string {
	ts.Check(ts.Exec("git", args...))
	return strings.TrimSpace(ts.ReadFile("stdout"))
}

// getForgeTime returns the time on the forge's clock, which is $CLOCK_SKEW ahead of the runner's.
func getForgeTime(ts *testscript.TestScript) time.Time {
	skew, err := time.ParseDuration(cmp.Or(ts.Getenv("CLOCK_SKEW"), "0"))
	ts.Check(err)
	return time.Now().Add(skew)
}

var forgeCommands = map[string]func(*testscript.TestScript, bool, []string){
	// push N [fork]: commits everything to the branch of request N.
	"push": onForge(func(ts *testscript.TestScript, f *testbed.Forge, n int, args []string) {
		shell(ts, fmt.Sprintf("git checkout -qB topic-%d && git add -A && git commit -q --allow-empty -m change", n))
		q := f.Requests[n]
		q.Base, q.Fork = git(ts, "rev-parse", "main"), len(args) > 0
		q.SetHead(git(ts, "rev-parse", "HEAD"))
	}),
	// describe N LINE...: sets the description.
	"describe": onForge(func(_ *testscript.TestScript, f *testbed.Forge, n int, args []string) {
		f.Requests[n].Description = strings.Join(args, "\r\n")
	}),
	// approve N USER [COMMIT]: approves the head commit, or an older one.
	"approve": onForge(func(ts *testscript.TestScript, f *testbed.Forge, n int, args []string) {
		q := f.Requests[n]
		if q.AddReview(args[0], "APPROVED", getForgeTime(ts)); len(args) > 1 {
			q.Reviews[len(q.Reviews)-1].Commit = git(ts, "rev-parse", args[1])
		}
	}),
	// request_changes N USER
	"request_changes": onForge(func(ts *testscript.TestScript, f *testbed.Forge, n int, args []string) {
		f.Requests[n].AddReview(args[0], "CHANGES_REQUESTED", getForgeTime(ts))
	}),
	// dismiss N: dismisses every review.
	"dismiss": onForge(func(_ *testscript.TestScript, f *testbed.Forge, n int, _ []string) {
		for i := range f.Requests[n].Reviews {
			f.Requests[n].Reviews[i].Dismissed = true
		}
	}),
	// gitlab_job N: sets the variables of a job in a merge request pipeline.
	"gitlab_job": onForge(func(ts *testscript.TestScript, f *testbed.Forge, n int, _ []string) {
		for name, value := range map[string]string{
			"GITHUB_ACTIONS": "", "GITLAB_CI": "true", "CI_API_V4_URL": f.URL + "/api/v4", "CI_PROJECT_ID": "1", "CI_JOB_TOKEN": "job-1",
			"CI_MERGE_REQUEST_IID": fmt.Sprint(n), "CI_MERGE_REQUEST_DIFF_BASE_SHA": f.Requests[n].Base, "CI_COMMIT_SHA": f.Requests[n].Head,
		} {
			ts.Setenv(name, value)
		}
	}),
	// land N merge|squash|rebase: merges the request, and stays on main.
	"land": onForge(func(ts *testscript.TestScript, f *testbed.Forge, n int, args []string) {
		q := f.Requests[n]
		q.Base = git(ts, "rev-parse", "main")
		shell(ts, "git checkout -q main && "+fmt.Sprintf(map[string]string{
			"merge":  "git merge -q --no-ff -m merged %s",
			"squash": "git merge -q --squash %s && git commit -qm squashed",
			"rebase": "git cherry-pick -x main..%s",
		}[args[0]], q.Head))
		q.Landed = strings.Fields(git(ts, "rev-list", "--first-parent", q.Base+"..main"))
	}),
	// comment N: prints the request's comment, of which there must be one.
	"comment": onForge(func(ts *testscript.TestScript, f *testbed.Forge, n int, _ []string) {
		if comments := f.Requests[n].Comments; len(comments) != 1 {
			ts.Fatalf("there are %d comments", len(comments))
		}
		fmt.Fprintln(ts.Stdout(), f.Requests[n].Comments[0].Body)
	}),
	// broken N TEXT: makes the calls that hold TEXT fail.
	"broken": onForge(func(_ *testscript.TestScript, f *testbed.Forge, _ int, args []string) { f.Broken = args[0] }),
	// event N pull_request|merge_group|push: writes $WORK/event.json, and sets what GitHub would for it.
	"event": onForge(func(ts *testscript.TestScript, f *testbed.Forge, n int, args []string) {
		head, base := git(ts, "rev-parse", "HEAD"), f.Requests[n].Base
		ref, event := fmt.Sprintf("refs/pull/%d/merge", n), map[string]any{"number": n, "action": "synchronize", "pull_request": f.Pull(n)}
		switch args[0] {
		case "push":
			ref, event = "refs/heads/main", map[string]any{"ref": "refs/heads/main", "before": base, "after": head, "deleted": false}
		case "merge_group":
			ref, event = fmt.Sprintf("refs/heads/gh-readonly-queue/main/pr-%d-%s", n, base), map[string]any{"merge_group": map[string]string{"base_sha": base}}
		}
		data, err := json.Marshal(event)
		ts.Check(err)
		file := filepath.Join(ts.Getenv("WORK"), "event.json")
		ts.Check(os.WriteFile(file, data, 0o666))
		for name, value := range map[string]string{
			"ACTIONS": "true", "API_URL": f.URL, "REPOSITORY": "team/infra", "EVENT_NAME": args[0], "EVENT_PATH": file, "REF": ref, "SHA": head,
		} {
			ts.Setenv("GITHUB_"+name, value)
		}
	}),
	// pipeline N merge_request_event|push: writes to $WORK/variables.yml what GitLab would set.
	"pipeline": onForge(func(ts *testscript.TestScript, f *testbed.Forge, n int, args []string) {
		variables := map[string]string{
			"GITLAB_CI": "true", "CI_API_V4_URL": f.URL + "/api/v4", "CI_PROJECT_ID": "1", "CI_JOB_TOKEN": "job-" + args[0], "CI_PIPELINE_SOURCE": args[0],
			"PLANGATE_KEY": ts.Getenv("KEY"), "PLANGATE_STORE": ts.Getenv("STORE"), "PLANGATE_TOKEN": testbed.ForgeToken, "PLANGATE_IMAGE": "unused",
			"CI_COMMIT_BEFORE_SHA": f.Requests[n].Base,
		}
		if args[0] != "push" {
			for name, value := range map[string]string{
				"IID": fmt.Sprint(n), "PROJECT_ID": "1", "SOURCE_PROJECT_ID": "1", "EVENT_TYPE": "detached", "DIFF_BASE_SHA": f.Requests[n].Base,
			} {
				variables["CI_MERGE_REQUEST_"+name] = value
			}
		}
		data, err := json.Marshal(variables)
		ts.Check(err)
		ts.Check(os.WriteFile(filepath.Join(ts.Getenv("WORK"), "variables.yml"), data, 0o666))
	}),
}
