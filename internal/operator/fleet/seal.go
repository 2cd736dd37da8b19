package fleet

import (
	"bytes"
	"compress/flate"
	"crypto/ecdh"
	"crypto/hpke"
	"encoding/json"
	"io"
)

// maxFiguresBytes bounds what one report is unpacked to.
const maxFiguresBytes = 8 << 20

// keys encrypts figures with HPKE. The private key never leaves the process, so the store and its backups hold
// nothing that opens them. The secret keeps out a watcher that someone has added by writing to the store.
type keys struct {
	private hpke.PrivateKey
	info    []byte
}

func newKeys(secret string) (keys, error) {
	private, err := hpke.DHKEM(ecdh.X25519()).GenerateKey()
	return keys{private, []byte("weir fleet figures " + secret)}, err
}

// seal encrypts figures for each of some public keys.
func (k keys) seal(figures Figures, watchers map[string][]byte) (map[string][]byte, error) {
	var packed bytes.Buffer
	packer, _ := flate.NewWriter(&packed, flate.BestSpeed) // the level is valid
	if err := json.NewEncoder(packer).Encode(figures); err != nil {
		return nil, err
	}
	if err := packer.Close(); err != nil {
		return nil, err
	}
	sealed := map[string][]byte{}
	for id, key := range watchers {
		// A watcher with a bad key goes without, and the others do not.
		if public, err := k.private.KEM().NewPublicKey(key); err == nil {
			sealed[id], _ = hpke.Seal(public, hpke.HKDFSHA256(), hpke.AES256GCM(), k.info, packed.Bytes())
		}
	}
	return sealed, nil
}

func (k keys) open(sealed []byte) (figures Figures, err error) {
	packed, err := hpke.Open(k.private, hpke.HKDFSHA256(), hpke.AES256GCM(), k.info, sealed)
	if err != nil {
		return figures, err
	}
	err = json.NewDecoder(io.LimitReader(flate.NewReader(bytes.NewReader(packed)), maxFiguresBytes)).Decode(&figures)
	return figures, err
}
