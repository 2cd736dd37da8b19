package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// errFirstReading is what a Host gives until it has two readings of CPU time to compare.
var errFirstReading = errors.New("CPU use is not known yet")

// ownCgroup is where a container sees its own cgroup.
const ownCgroup = "/sys/fs/cgroup"

// Host reads a Linux machine. For CPU and for memory, it reads a version 2 cgroup instead if that sets a limit.
type Host struct {
	// Cgroup is a directory, by default this container's own.
	Cgroup string
	// Proc defaults to /proc.
	Proc string

	previous *cpuTime
}

// cpuTime is running totals in seconds.
type cpuTime struct{ used, available float64 }

// Read gives the higher of memory use and of CPU use since the last call.
func (h *Host) Read(context.Context) (float64, error) {
	if h.Cgroup != "" {
		if _, err := os.Stat(filepath.Join(h.Cgroup, "cpu.stat")); err != nil {
			return 0, fmt.Errorf("not a version 2 cgroup: %w", err)
		}
	}
	proc, err := procfs.NewFS(cmp.Or(h.Proc, procfs.DefaultMountPoint))
	if err != nil {
		return 0, err
	}
	memory, err := h.memory(proc)
	if err != nil {
		return 0, err
	}
	now, err := h.cpu(proc)
	if err != nil {
		return 0, err
	}
	before := h.previous
	if h.previous = &now; before == nil || now.available <= before.available {
		return 0, errFirstReading
	}
	return min(max(memory, (now.used-before.used)/(now.available-before.available)), 1), nil
}

func (h *Host) cpu(proc procfs.FS) (cpuTime, error) {
	stat, err := proc.Stat()
	if err != nil {
		return cpuTime{}, err
	}
	all := stat.CPUTotal
	used := all.User + all.Nice + all.System + all.IRQ + all.SoftIRQ + all.Steal
	machine := cpuTime{used, used + all.Idle + all.Iowait}
	if limit := h.words("cpu.max"); len(limit) == 2 && number(limit[0]) > 0 {
		elapsed := machine.available / float64(max(len(stat.CPU), 1))
		return cpuTime{h.stat("cpu.stat", "usage_usec") / 1e6, min(elapsed*number(limit[0])/number(limit[1]), machine.available)}, nil
	}
	return machine, nil
}

// memory leaves out the file cache that the kernel can take back.
func (h *Host) memory(proc procfs.FS) (float64, error) {
	if limit, current := h.words("memory.max"), h.words("memory.current"); len(limit) == 1 && len(current) == 1 && number(limit[0]) > 0 {
		return (number(current[0]) - h.stat("memory.stat", "inactive_file")) / number(limit[0]), nil
	}
	info, err := proc.Meminfo()
	if err != nil {
		return 0, err
	}
	if info.MemTotal == nil || info.MemAvailable == nil {
		return 0, errors.New("meminfo does not say how much memory is available")
	}
	return 1 - float64(*info.MemAvailable)/float64(*info.MemTotal), nil
}

// words reads one of the cgroup's files, which is absent if its controller is off.
func (h *Host) words(file string) []string {
	data, _ := os.ReadFile(filepath.Join(cmp.Or(h.Cgroup, ownCgroup), file))
	return strings.Fields(string(data))
}

func (h *Host) stat(file, key string) float64 {
	words := h.words(file)
	if at := slices.Index(words, key); at >= 0 && at+1 < len(words) {
		return number(words[at+1])
	}
	return 0
}

// number reads "max", which means no limit, as zero.
func number(word string) float64 {
	value, _ := strconv.ParseFloat(word, 64)
	return value
}
