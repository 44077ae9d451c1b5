package store_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"plangate/internal/store"
	"plangate/internal/testbed"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, location string) store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), location, "")
	must(t, err)
	return s
}

func holds(t *testing.T, s store.Store, key, want string) {
	t.Helper()
	if got, err := s.Get(t.Context(), key); err != nil || string(got) != want {
		t.Errorf("%s holds %q, %v; want %q", key, got, err, want)
	}
}

func lists(t *testing.T, s store.Store, dir, after string, want ...string) {
	t.Helper()
	if got, err := s.List(t.Context(), dir, after); err != nil || !slices.Equal(got, want) {
		t.Errorf("List(%q, %q) = %q, %v; want %q", dir, after, got, err, want)
	}
}

// suite is what every store must do.
func suite(t *testing.T, s store.Store) {
	ctx := t.Context()
	t.Run("absent", func(t *testing.T) {
		if _, err := s.Get(ctx, "none/key"); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("Get: %v", err)
		}
		lists(t, s, "none", "")
	})
	t.Run("create only", func(t *testing.T) {
		must(t, s.Create(ctx, "once/key", []byte("first")))
		if err := s.Create(ctx, "once/key", []byte("second")); !errors.Is(err, store.ErrExists) {
			t.Errorf("second Create: %v", err)
		}
		holds(t, s, "once/key", "first")
	})
	t.Run("one racing writer wins", func(t *testing.T) {
		errs := make([]error, 20)
		var group sync.WaitGroup
		for i := range errs {
			group.Go(func() { errs[i] = s.Create(ctx, "race/key", fmt.Append(nil, i)) })
		}
		group.Wait()
		winner := slices.Index(errs, nil)
		for i, err := range errs {
			if i != winner && !errors.Is(err, store.ErrExists) {
				t.Errorf("writer %d got %v, and writer %d won", i, err, winner)
			}
		}
		holds(t, s, "race/key", fmt.Sprint(winner))
		lists(t, s, "race", "", "key")
	})
	t.Run("list", func(t *testing.T) {
		for _, key := range []string{"dir/c", "dir/a", "dir/b", "dir/below/d", "dir2/e"} {
			must(t, s.Create(ctx, key, nil))
		}
		lists(t, s, "dir", "", "a", "b", "c")
		lists(t, s, "dir", "a", "b", "c")
		lists(t, s, "dir", "c")
	})
	t.Run("list past one page", func(t *testing.T) {
		var names []string
		var group errgroup.Group
		group.SetLimit(16)
		for i := 1; i <= 1010; i++ {
			name := fmt.Sprintf("%08d.x", i)
			names = append(names, name)
			group.Go(func() error { return s.Create(ctx, "many/"+name, nil) })
		}
		must(t, group.Wait())
		lists(t, s, "many", "", names...)
		if keys, last, err := (store.Series{Store: s, Dir: "many"}).Since(ctx, 5); err != nil || last != 1010 || len(keys) != 1006 {
			t.Errorf("Since(5) = %d keys, last %d, %v", len(keys), last, err)
		}
	})
}

// unreadable checks that no call mistakes a failure for an answer.
func unreadable(t *testing.T, s store.Store, want string) {
	t.Helper()
	_, get := s.Get(t.Context(), "dir/key")
	_, list := s.List(t.Context(), "dir", "")
	for call, err := range map[string]error{"Get": get, "List": list, "Create": s.Create(t.Context(), "dir/key", nil)} {
		if err == nil || errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrExists) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", call, err, want)
		}
	}
}

func TestDir(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "store")
	suite(t, open(t, dir))
	holds(t, open(t, dir), ".gitignore", "*\n")
	unreadable(t, open(t, filepath.Join(dir, ".gitignore")), "cannot use the store")
}

func TestS3(t *testing.T) {
	server := testbed.MinIO(t)
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "") // restores it afterwards
			must(t, os.Unsetenv(name))
		}
	}
	t.Setenv("HOME", t.TempDir())
	for _, setting := range server.Env() {
		name, v, _ := strings.Cut(setting, "=")
		t.Setenv(name, v)
	}
	bucket, err := server.NewBucket()
	must(t, err)
	location := "s3://" + bucket + "/some/prefix/"
	suite(t, open(t, location))

	t.Run("prefix", func(t *testing.T) { holds(t, open(t, "s3://"+bucket), "some/prefix/once/key", "first") })
	t.Run("missing bucket", func(t *testing.T) { unreadable(t, open(t, "s3://missing/prefix"), "does not exist") })
	t.Run("wrong credentials", func(t *testing.T) {
		t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
		unreadable(t, open(t, location), "credentials were refused")
	})
	t.Run("lost reply", func(t *testing.T) {
		target, err := url.Parse(server.URL)
		must(t, err)
		proxy := httputil.NewSingleHostReverseProxy(target)
		var puts atomic.Int32
		lossy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPut && puts.Add(1) == 1 {
				proxy.ServeHTTP(httptest.NewRecorder(), r)
				panic(http.ErrAbortHandler)
			}
			proxy.ServeHTTP(w, r)
		}))
		defer lossy.Close()
		t.Setenv("AWS_ENDPOINT_URL", lossy.URL)
		s := open(t, location)
		must(t, s.Create(t.Context(), "lost/key", []byte("mine")))
		holds(t, s, "lost/key", "mine")
		if puts.Load() < 2 {
			t.Error("the write was not tried again")
		}
	})
}

func TestOpenRefuses(t *testing.T) {
	for location, want := range map[string]string{"gs://bucket": "cannot be gs://", "s3:///prefix": "names no bucket", "s3://b--usw2-az1--x-s3/prefix": "directory bucket"} {
		if _, err := store.Open(t.Context(), location, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", location, err, want)
		}
	}
}

func TestSegmentsDifferAndAreSafe(t *testing.T) {
	safe, long := regexp.MustCompile(`^[\w-]{1,100}$`), strings.Repeat("x", 300)
	seen := map[string]string{}
	for _, name := range []string{"", ".", "..", "../a", "a", "A", "a/b", "a_b", "a b", `a\b`, "é", "è", "a" + long, "b" + long} {
		segment := strings.ToLower(store.Segment(name))
		if other, taken := seen[segment]; taken || !safe.MatchString(segment) {
			t.Errorf("%q gives %q, which is unsafe or also that of %q", name, segment, other)
		}
		seen[segment] = name
	}
}
