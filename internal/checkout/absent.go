package checkout

import (
	"errors"
	"io/fs"
	"runtime"
	"syscall"
)

// IsAbsent reports whether err, from a file operation, proves that the path names no file: it does not exist, is a
// dangling or cyclic link, or is not a valid path. Any other error means that the file may exist and could not be read.
func IsAbsent(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	const windowsInvalidName, windowsNameTooLong = 123, 206
	if runtime.GOOS == "windows" && (errno == windowsInvalidName || errno == windowsNameTooLong) {
		return true
	}
	return errors.Is(err, fs.ErrNotExist) || errno == syscall.ENOTDIR || errno == syscall.ELOOP || errno == syscall.ENAMETOOLONG || errno == syscall.EINVAL
}

// IsUnreadable reports whether err is a failure of a file operation on a file that may exist.
func IsUnreadable(err error) bool { return err != nil && !IsAbsent(err) }
