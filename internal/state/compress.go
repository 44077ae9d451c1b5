package state

import (
	"bytes"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// Their constructors fail only for an invalid option.
var (
	getEncoder = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<17))
		return encoder
	})
	getDecoder = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
		return decoder
	})
)

// compressResources replaces Resources with a compressed copy. A run keeps every upstream's state, and seldom needs more than its outputs.
func (s *State) compressResources() {
	if len(s.Resources) > 0 {
		s.Resources, s.compressedResources = nil, bytes.Clone(getEncoder().EncodeAll(s.Resources, nil)) // without the spare capacity
	}
}

// RestoreResources returns s with its Resources, which Reader.Upstream leaves empty. It does not alter s.
func (s *State) RestoreResources() *State {
	restored := *s
	if s.compressedResources != nil {
		restored.Resources, _ = getDecoder().DecodeAll(s.compressedResources, nil) // this process has encoded it
	}
	return &restored
}
