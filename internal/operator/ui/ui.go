// Package ui holds the live page. Its files are served as they are written.
package ui

import "embed"

// Files is index.html and what it loads.
//
//go:embed index.html assets
var Files embed.FS
