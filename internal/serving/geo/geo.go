// Package geo finds an address's autonomous system and country in MaxMind DB files.
package geo

import (
	"context"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/oschwald/maxminddb-golang/v2"

	"github.com/weir-rls/weir/internal/periodic"
)

const pollInterval = time.Second

// Databases implements policy.Geography. The first file that knows an answer gives it.
type Databases struct {
	files    []*file
	failures atomic.Uint64
}

type file struct {
	path   string
	reader atomic.Pointer[maxminddb.Reader]
	// tried describes the file as it was last read, or is nil if it was missing.
	tried os.FileInfo
}

// Open reads the files. MaxMind ships autonomous systems and countries apart, so there may be several.
func Open(paths []string) (*Databases, error) {
	d := &Databases{}
	for _, path := range paths {
		f := &file{path: path}
		if err := f.load(); err != nil {
			return nil, err
		}
		d.files = append(d.files, f)
	}
	return d, nil
}

// load copies the file into memory: a mapped file would crash the process if it were overwritten in place.
func (f *file) load() error {
	f.tried, _ = os.Stat(f.path)
	data, err := os.ReadFile(f.path)
	if err != nil {
		return err
	}
	reader, err := maxminddb.OpenBytes(data)
	if err != nil {
		return fmt.Errorf("%s is not a MaxMind DB; give the unpacked .mmdb file: %w", f.path, err)
	}
	f.reader.Store(reader)
	return nil
}

func (f *file) changed() bool {
	now, _ := os.Stat(f.path)
	if now == nil || f.tried == nil {
		return now != f.tried
	}
	return !os.SameFile(now, f.tried) || now.Size() != f.tried.Size() || !now.ModTime().Equal(f.tried.ModTime())
}

// Watch reloads each file when it changes, until the context ends.
func (d *Databases) Watch(ctx context.Context, log *slog.Logger) {
	for range periodic.Ticks(ctx, pollInterval) {
		d.reload(log)
	}
}

func (d *Databases) reload(log *slog.Logger) {
	for _, f := range d.files {
		if !f.changed() {
			continue
		}
		if err := f.load(); err != nil {
			d.failures.Add(1)
			log.Error("MaxMind DB rejected; the last good one stays in use", "error", err)
		} else {
			log.Info("MaxMind DB loaded", "path", f.path)
		}
	}
}

// Failures counts the changed files that could not be read.
func (d *Databases) Failures() uint64 { return d.failures.Load() }

// ASN gives the number of the address's autonomous system, such as 64496.
func (d *Databases) ASN(addr netip.Addr) string {
	const field = "autonomous_system_number"
	number := find[uint32](d, addr, field)
	if number == 0 {
		// GeoIP2 Enterprise keeps it here.
		number = find[uint32](d, addr, "traits", field)
	}
	if number != 0 {
		return strconv.FormatUint(uint64(number), 10)
	}
	return ""
}

// Country gives the ISO code of the address's country, such as DE.
func (d *Databases) Country(addr netip.Addr) string {
	if code := find[string](d, addr, "country", "iso_code"); code != "" {
		return code
	}
	return find[string](d, addr, "registered_country", "iso_code")
}

func find[T comparable](d *Databases, addr netip.Addr, path ...any) (none T) {
	for _, f := range d.files {
		var value T
		if err := f.reader.Load().Lookup(addr).DecodePath(&value, path...); err == nil && value != none {
			return value
		}
	}
	return none
}
