package testbed

import (
	"os"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

// MakeUnreadable removes all permissions from path until the test ends. If the test runs as root,
// this holds only for the calling goroutine, whose thread drops the capabilities that bypass permissions.
func MakeUnreadable(t *testing.T, path string) {
	t.Helper()
	requireNoError := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	runtime.LockOSThread()
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var original [2]unix.CapUserData
	requireNoError(unix.Capget(&header, &original[0]))
	reduced := original
	reduced[0].Effective &^= 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_DAC_READ_SEARCH
	requireNoError(os.Chmod(path, 0))
	requireNoError(unix.Capset(&header, &reduced[0]))
	t.Cleanup(func() {
		requireNoError(unix.Capset(&header, &original[0]))
		runtime.UnlockOSThread()
		requireNoError(os.Chmod(path, 0o700))
	})
}
