package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/gjson"

	"github.com/weir-rls/weir/pkg/policy"
	"github.com/weir-rls/weir/pkg/policy/compile"
	"github.com/weir-rls/weir/pkg/policy/netlist"
)

// survey is what a file's contents say of its part in a policy.
type survey struct {
	// isData is set for a list of networks or a JSON Web Key Set.
	isData bool
	lists  []string
}

// surveys holds those of the last reading by their contents' hash, so that a poll parses only what has changed.
type surveys map[uint64]survey

func surveyOf(data []byte) survey {
	networks, err := netlist.Parse(data, "")
	isList := err == nil && len(networks) > 0 || errors.Is(err, netlist.ErrSeveralServices)
	return survey{isData: isList || json.Valid(data) && gjson.GetBytes(data, "keys.0.kty").Exists(), lists: compile.ListNames(data)}
}

// attachLists reads the lists that the policies name, and drops the files that are no policies: those lists,
// whatever they hold, and the data that no policy names yet.
func (w *walk) attachLists(known *surveys) error {
	current, dropped := surveys{}, map[string]bool{}
	defer func() { *known = current }()
	for i, file := range w.files {
		hash := xxhash.Sum64(file.Data)
		found, surveyed := (*known)[hash]
		if !surveyed {
			found = surveyOf(file.Data)
		}
		if current[hash] = found; found.isData && file.Name != w.Path {
			dropped[realPath(file.Name)] = true
		}
		for _, name := range found.lists {
			list := readList(file, name)
			if err := w.count(list.Data); err != nil {
				return err
			}
			w.files[i].Lists = append(w.files[i].Lists, list)
			if path := realPath(listPath(file, name)); path != realPath(file.Name) {
				dropped[path] = true
			}
		}
	}
	if len(dropped) > 0 {
		w.files = slices.DeleteFunc(w.files, func(file policy.File) bool { return dropped[realPath(file.Name)] })
	}
	return nil
}

// realPath is the same for each name of one file. A file that cannot be found keeps its name.
func realPath(path string) string {
	absolute, _ := filepath.Abs(path)
	if target, err := filepath.EvalSymlinks(absolute); err == nil {
		return target
	}
	return path
}

func listPath(file policy.File, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(file.Name), name)
}

func readList(file policy.File, name string) policy.List {
	path, list := listPath(file, name), policy.List{Name: name}
	// Opening a pipe would stop the watcher for good.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		list.Err = fmt.Errorf("%s is not a regular file", path)
	} else {
		list.Data, list.Err = readFile(path)
	}
	return list
}
