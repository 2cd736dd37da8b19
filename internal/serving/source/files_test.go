package source

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
)

func writePolicy(t *testing.T, path, text string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

// watch returns a function that polls twice, which is what a change needs, and gives the status.
func watch(path string) (*watcher, func() Status) {
	w := &watcher{files: Files{Path: path}, holder: NewHolder(compile.Options{}, slog.New(slog.DiscardHandler))}
	return w, func() Status {
		w.poll()
		w.poll()
		return w.holder.Status()
	}
}

func TestConfigMapLoadsOnceAndFollowsItsSwap(t *testing.T) {
	dir := t.TempDir()
	publish := func(version, text string) {
		writePolicy(t, filepath.Join(dir, version, "p.yaml"), text)
		require.NoError(t, os.Symlink(version, filepath.Join(dir, "..data_tmp")))
		require.NoError(t, os.Rename(filepath.Join(dir, "..data_tmp"), filepath.Join(dir, "..data")))
	}
	publish("..2027_01_01", "domain: first")
	require.NoError(t, os.Symlink("..data/p.yaml", filepath.Join(dir, "p.yaml")))
	_, settle := watch(dir)
	require.Contains(t, settle().Policy.Domains, "first")
	publish("..2027_01_02", "domain: second")
	require.Contains(t, settle().Policy.Domains, "second")
	require.EqualValues(t, 2, settle().Loads)
}

func TestLastGoodPolicyOutlivesBadOnes(t *testing.T) {
	path := filepath.Join(t.TempDir(), "p.yaml")
	writePolicy(t, path, "domain: good")
	w, settle := watch(path)
	good := settle().Policy

	writePolicy(t, path, "domain: go")
	w.poll()
	writePolicy(t, path, "domain: good")
	require.Same(t, good, settle().Policy, "a file that was seen half written is not loaded")

	for i, spoil := range []func(){
		func() { writePolicy(t, path, "") },
		func() { writePolicy(t, path, "domain: [") },
		func() { require.NoError(t, os.Remove(path)) },
	} {
		spoil()
		settle()
		status := settle()
		require.Same(t, good, status.Policy)
		require.Error(t, status.LastError)
		require.EqualValues(t, i+1, status.Failures)
	}
	writePolicy(t, path, "domain: good")
	require.NoError(t, settle().LastError)
}

func TestDirectoryGivesEachPolicyOnce(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a.yaml", "team/b.YML", "README.md", ".a.yaml.swp", "a.yaml~", ".git/c.yaml"} {
		writePolicy(t, filepath.Join(dir, name), name)
	}
	require.NoError(t, os.Symlink("..", filepath.Join(dir, "team", "loop")))
	require.NoError(t, os.Symlink("a.yaml", filepath.Join(dir, "z.yaml")))
	files, err := Files{Path: dir}.Read()
	require.NoError(t, err)
	require.Equal(t, []policy.File{
		{Name: filepath.Join(dir, "a.yaml"), Data: []byte("a.yaml")},
		{Name: filepath.Join(dir, "team/b.YML"), Data: []byte("team/b.YML")},
	}, files)

	_, err = Files{Path: t.TempDir()}.Read()
	require.ErrorContains(t, err, "holds no policy")
}

func TestAFileThatIsRewrittenBetweenEachTwoPollsIsLoaded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "p.yaml")
	w, _ := watch(path)
	for version := range 10 {
		writePolicy(t, path, fmt.Sprint("domain: v", version))
		w.poll()
	}
	require.Contains(t, w.holder.Status().Policy.Domains, "v9")
}
