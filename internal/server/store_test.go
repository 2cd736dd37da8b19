package server

import (
	"io"
	"math"
	"testing"

	"github.com/spf13/pflag"

	"github.com/stretchr/testify/assert"
)

func TestAMemoryStoreWithNoRoomIsRefused(t *testing.T) {
	for _, mib := range []int{-1, 0, math.MaxInt} {
		var config Config
		config.Flags(new(pflag.FlagSet))
		config.Store.MemoryMiB = mib
		assert.ErrorContains(t, Run(t.Context(), config, io.Discard), "--store-memory-mib")
	}
}
