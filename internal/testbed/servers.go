package testbed

import (
	"bytes"
	"context"
	"crypto/rand"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// The credentials of every S3 server here.
const (
	AccessKey = "testbed"
	SecretKey = "testbed-secret-key"
)

func freeAddress(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// start runs a server until the test ends, and returns once ready succeeds. If the server exits
// first, as it does when another process took its port, newCommand is called again.
func start(t testing.TB, newCommand func() *exec.Cmd, ready func() error) {
	t.Helper()
	const maxAttempts = 3
	for attempt := 1; ; attempt++ {
		var log bytes.Buffer
		cmd, exited := newCommand(), make(chan struct{})
		cmd.Env, cmd.Stdout, cmd.Stderr = append(cmd.Environ(), Quiet...), &log, &log
		check(t, cmd.Start())
		go func() {
			_ = cmd.Wait()
			close(exited)
		}()
		stop := func() {
			_ = cmd.Process.Signal(os.Interrupt)
			defer time.AfterFunc(3*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
			<-exited
		}
		t.Cleanup(stop)
		hasExited, err := waitUntilReady(ready, exited)
		if err == nil {
			return
		}
		if stop(); !hasExited || attempt == maxAttempts {
			t.Fatalf("%s did not start: %v\n%s", cmd.Path, err, &log)
		}
	}
}

// waitUntilReady polls ready until it succeeds, exited is closed or two minutes pass, and returns its last error.
func waitUntilReady(ready func() error, exited <-chan struct{}) (hasExited bool, err error) {
	for timeout := time.After(2 * time.Minute); ; {
		if err = ready(); err == nil {
			return false, nil
		}
		select {
		case <-exited:
			return true, err
		case <-timeout:
			return false, err
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// An S3 is a server with the S3 API.
type S3 struct {
	URL    string
	Client *s3.Client
}

func startS3(t testing.TB, newCommand func(address string) *exec.Cmd) *S3 {
	t.Helper()
	s := &S3{}
	start(t, func() *exec.Cmd {
		address := freeAddress(t)
		s.URL = "http://" + address
		s.Client = s3.New(s3.Options{
			BaseEndpoint: new(s.URL), Region: "us-east-1", UsePathStyle: true, RetryMaxAttempts: 1,
			Credentials: credentials.NewStaticCredentialsProvider(AccessKey, SecretKey, ""),
		})
		return newCommand(address)
	}, func() error {
		_, err := s.NewBucket()
		return err
	})
	return s
}

// MinIO starts a MinIO server.
func MinIO(t testing.TB) *S3 {
	t.Helper()
	Need(t, "minio")
	return startS3(t, func(address string) *exec.Cmd {
		cmd := exec.Command("minio", "server", "--quiet", "--address", address, "--console-address", freeAddress(t), "--certs-dir", t.TempDir(), t.TempDir())
		cmd.Env = append(os.Environ(), "MINIO_ROOT_USER="+AccessKey, "MINIO_ROOT_PASSWORD="+SecretKey, "MINIO_BROWSER=off")
		return cmd
	})
}

// Moto starts moto, which stands in for the rest of AWS as well.
func Moto(t testing.TB) *S3 {
	t.Helper()
	Need(t, "moto_server")
	return startS3(t, func(address string) *exec.Cmd {
		host, port, _ := net.SplitHostPort(address)
		return exec.Command("moto_server", "-H", host, "-p", port)
	})
}

// NewBucket makes a bucket and returns its name.
func (s *S3) NewBucket() (string, error) {
	name := "b-" + strings.ToLower(rand.Text()[:12])
	_, err := s.Client.CreateBucket(context.Background(), &s3.CreateBucketInput{Bucket: &name})
	return name, err
}

// Env returns all that a client needs to use the server.
func (s *S3) Env() []string {
	return append([]string{"AWS_ENDPOINT_URL=" + s.URL, "AWS_ACCESS_KEY_ID=" + AccessKey, "AWS_SECRET_ACCESS_KEY=" + SecretKey}, Quiet...)
}

// Postgres starts a PostgreSQL server and returns its connection string.
func Postgres(t testing.TB) string {
	t.Helper()
	Need(t, "initdb")
	initdb, err := exec.LookPath("initdb")
	check(t, err)
	initdb, err = filepath.EvalSymlinks(initdb) // its siblings need not be on PATH
	check(t, err)
	command := func(program string, args ...string) *exec.Cmd {
		program = filepath.Join(filepath.Dir(initdb), program)
		if os.Geteuid() == 0 { // PostgreSQL refuses root, so give it another id in a namespace of its own
			return exec.Command("unshare", append([]string{"--user", "--map-user=nobody", program}, args...)...)
		}
		return exec.Command(program, args...)
	}
	data := filepath.Join(t.TempDir(), "data")
	if out, err := command("initdb", "--no-sync", "--auth=trust", "--username=postgres", data).CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}
	var host, port string
	start(t, func() *exec.Cmd {
		host, port, _ = net.SplitHostPort(freeAddress(t))
		return command("postgres", "-D", data, "-F", "-h", host, "-p", port, "-k", "")
	}, func() error {
		return command("pg_isready", "-h", host, "-p", port, "-U", "postgres").Run()
	})
	return "postgres://postgres@" + net.JoinHostPort(host, port) + "/postgres?sslmode=disable"
}
