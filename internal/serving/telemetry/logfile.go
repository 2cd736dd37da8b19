package telemetry

import (
	"fmt"
	"io"
	"os"
	"syscall"

	"gopkg.in/natefinch/lumberjack.v2"
)

// OpenLogFile opens a file to append to, which only its owner can read. One that reaches maxMiB is set
// aside, and replaces the one set aside before. The path "-" is standard output.
func OpenLogFile(path string, maxMiB int) (io.WriteCloser, error) {
	if path == "-" {
		return leftOpen{os.Stdout}, nil
	}
	if maxMiB < 1 {
		return nil, fmt.Errorf("the size is %d MiB; give at least 1", maxMiB)
	}
	// Without O_NONBLOCK, a pipe that nobody reads would hold up the start.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return nil, err
	}
	// Rotating renames, which must not happen to a pipe, a device or a link such as /dev/stdout.
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return file, nil
	}
	return &lumberjack.Logger{Filename: path, MaxSize: maxMiB, MaxBackups: 1}, file.Close()
}

type leftOpen struct{ io.Writer }

func (leftOpen) Close() error { return nil }
