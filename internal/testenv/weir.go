package testenv

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Weir is a running `weir serve`.
type Weir struct {
	*Process
	GRPCAddr  string
	HTTPAddr  string
	AdminAddr string
}

// StartWeir runs `weir serve` with args on free ports and waits for /readyz.
func StartWeir(t testing.TB, args ...string) *Weir {
	t.Helper()
	return StartWeirWithEnv(t, nil, args...)
}

// StartWeirWithEnv is StartWeir with more variables, each as NAME=value.
func StartWeirWithEnv(t testing.TB, env []string, args ...string) *Weir {
	t.Helper()
	w := &Weir{GRPCAddr: FreeAddr(t), HTTPAddr: FreeAddr(t), AdminAddr: FreeAddr(t)}
	serve := []string{"serve", "--grpc-addr", w.GRPCAddr, "--http-addr", w.HTTPAddr, "--admin-addr", w.AdminAddr}
	w.Process = Start(t, Command{
		Path: WeirBinary(t),
		Args: append(serve, args...),
		// The race detector otherwise adds a second to every exit.
		Env:   append([]string{"GORACE=atexit_sleep_ms=0"}, env...),
		Ready: AnswersOK("http://" + w.HTTPAddr + "/readyz"),
	})
	return w
}

var weirBuild struct {
	once sync.Once
	path string
	err  error
}

// WeirBinary returns the path of an up-to-date build of cmd/weir. It has the
// race detector if the test has, and a race that it reports fails the test.
func WeirBinary(t testing.TB) string {
	t.Helper()
	root := Root(t)
	weirBuild.once.Do(func() { weirBuild.path, weirBuild.err = buildWeir(root) })
	require.NoError(t, weirBuild.err)
	return weirBuild.path
}

// buildWeir builds to a fixed path, where go build leaves a current binary
// alone, so that all test packages share one link step.
func buildWeir(root string) (string, error) {
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	dir := filepath.Join(root, ".tools", "build", map[bool]string{false: "plain", true: "race"}[race])
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return "", err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", fmt.Errorf("lock %s: %w", dir, err)
	}

	path := filepath.Join(dir, "weir")
	build := exec.Command("go", "build", fmt.Sprintf("-race=%t", race), "-buildvcs=false", "-o", path, "./cmd/weir")
	build.Dir = root
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", build, err, output)
	}
	return path, dependOnSources(root)
}

// dependOnSources lists the binary's source directories. The go tool notes what
// a test reads, and so will not reuse a cached pass once one of them changes.
func dependOnSources(root string) error {
	for _, dir := range []string{"cmd", "configs", "internal", "pkg"} {
		err := filepath.WalkDir(filepath.Join(root, dir), func(_ string, _ fs.DirEntry, err error) error { return err })
		if err != nil {
			return err
		}
	}
	return nil
}
