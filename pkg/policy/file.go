package policy

import (
	"crypto/sha256"
	"encoding/hex"
)

// File is the name and contents of one policy file.
type File struct {
	Name  string
	Data  []byte
	Lists []List
}

// List is a file of networks that a policy file names.
type List struct {
	// Name is as the policy wrote it.
	Name string
	Data []byte
	// Err is why the file could not be read.
	Err error
}

// Hash identifies the contents of files and of their lists.
func Hash(files []File) string {
	hash := sha256.New()
	add := func(data []byte) {
		sum := sha256.Sum256(data)
		hash.Write(sum[:])
	}
	for _, file := range files {
		add(file.Data)
		for _, list := range file.Lists {
			add(list.Data)
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
