// Package challenge asks callers for a pass, and checks the passes that they bring.
//
// This package keeps nothing for either: the engine counts what a pass has bought. A challenge hands
// out a ticket, which is the start of a cookie:
//
//	weir_pass_NAME=SEED.GRANTS.
//
// Each grant signs the random seed, one subject and an expiry. The ticket becomes a pass when a proof
// is appended: work done on the seed, or an approval, which is a signature of the ticket.
package challenge

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"strings"
	"time"

	"github.com/weir-rls/weir/pkg/store"
)

// CookiePrefix starts the name of every cookie that holds a pass.
const CookiePrefix = "weir_pass_"

// The sizes of a pass's parts. Those in bytes are multiples of three, so base64 needs no padding.
const (
	nameLength = len(CookiePrefix) + 6
	seedBytes  = 12
	seedLength = seedBytes / 3 * 4
	// A grant is a hint of its subject, its expiry in Unix seconds, and their signature.
	hintBytes   = 2
	claimBytes  = hintBytes + 6
	grantBytes  = claimBytes + 16
	grantLength = grantBytes / 3 * 4
	maxGrants   = 8
	proofLength = 2 * sha256.Size
)

// claim is what a grant promises.
type claim struct {
	subject store.ID
	expires time.Time
}

// pass is a cookie, taken apart but not checked. A bare ticket has no proof.
type pass struct{ ticket, seed, grants, proof string }

// newTicket signs up to maxGrants claims under a new seed.
func newTicket(signer *key, claims []claim) pass {
	var random [seedBytes]byte
	_, _ = rand.Read(random[:]) // it never fails
	return sealTicket(signer, base64.RawURLEncoding.EncodeToString(random[:]), claims)
}

// sealTicket gives the same subjects the same cookie name, so that a new pass replaces the old.
func sealTicket(signer *key, seed string, claims []claim) pass {
	var name store.ID
	var grants []byte
	for _, c := range claims {
		subtle.XORBytes(name[:], name[:], c.subject[:])
		g := newGrant(signer, seed, c)
		grants = base64.RawURLEncoding.AppendEncode(grants, g[:])
	}
	cookie := CookiePrefix + hex.EncodeToString(name[:(nameLength-len(CookiePrefix))/2])
	return pass{ticket: cookie + "=" + seed + "." + string(grants) + ".", seed: seed, grants: string(grants)}
}

// parsePass reads one name=value pair.
func parsePass(cookie string) (p pass, wellFormed bool) {
	name, value, _ := strings.Cut(cookie, "=")
	if len(name) != nameLength || !strings.HasPrefix(name, CookiePrefix) {
		return pass{}, false
	}
	p.seed, value, _ = strings.Cut(value, ".")
	p.grants, p.proof, wellFormed = strings.Cut(value, ".")
	p.ticket = cookie[:len(cookie)-len(p.proof)]
	count := len(p.grants) / grantLength
	return p, wellFormed && len(p.seed) == seedLength && len(p.proof) <= proofLength &&
		count >= 1 && count <= maxGrants && len(p.grants)%grantLength == 0
}

// eachGrant yields the grants that decode.
func (p pass) eachGrant(yield func(grant) bool) {
	for rest := p.grants; rest != ""; rest = rest[grantLength:] {
		var g grant
		if n, _ := base64.RawURLEncoding.Decode(g[:], []byte(rest[:grantLength])); n == grantBytes && !yield(g) {
			return
		}
	}
}

// expires is when the last of the grants does.
func (p pass) expires() (last time.Time) {
	for g := range p.eachGrant {
		if g.expires().After(last) {
			last = g.expires()
		}
	}
	return last
}

// work is the number of zero bits that the hash of seed and proof starts with.
func (p pass) work() int {
	var buffer [seedLength + proofLength]byte
	sum := sha256.Sum256(append(append(buffer[:0], p.seed...), p.proof...))
	return bits.LeadingZeros64(binary.BigEndian.Uint64(sum[:]))
}

// approval is the proof that the application at url vouches for the ticket's holder. Operators compute it too.
func (p pass) approval(signer *key, url string) string {
	sum := signer.sign(url, " ", p.ticket)
	return hex.EncodeToString(sum[:])
}

type grant [grantBytes]byte

func newGrant(signer *key, seed string, c claim) (g grant) {
	binary.BigEndian.PutUint64(g[:], uint64(c.expires.Unix()))
	copy(g[:hintBytes], c.subject[:])
	// No URL starts with a zero byte, so no approval can stand in for a grant.
	sum := signer.sign("\x00", seed, string(g[:claimBytes]), string(c.subject[:]))
	copy(g[claimBytes:], sum[:])
	return g
}

func (g grant) expires() time.Time {
	return time.Unix(int64(binary.BigEndian.Uint64(g[:])<<(8*hintBytes)>>(8*hintBytes)), 0)
}

// hints spares checking the signatures of other subjects' grants.
func (g grant) hints(subject store.ID) bool {
	return [hintBytes]byte(g[:]) == [hintBytes]byte(subject[:])
}

func (g grant) signedBy(signer *key, seed string, subject store.ID) bool {
	genuine := newGrant(signer, seed, claim{subject, g.expires()})
	return subtle.ConstantTimeCompare(g[:], genuine[:]) == 1
}
