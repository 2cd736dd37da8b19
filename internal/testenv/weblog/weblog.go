// Package weblog makes up access logs in the combined format, for tests and benchmarks.
package weblog

import (
	"math"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strconv"
	"time"
)

// Request is one line.
type Request struct {
	At time.Time
	// Caller is a number below 2^24, which gives the address and the user agent.
	Caller             int
	User, Method, Path string
	Status             int
}

// Address is the caller's.
func Address(caller int) netip.Addr {
	return netip.AddrFrom4([4]byte{11, byte(caller >> 16), byte(caller >> 8), byte(caller)})
}

// AppendLine writes the request with its line ending.
func (r Request) AppendLine(line []byte) []byte {
	line = append(Address(r.Caller).AppendTo(line), " - "...)
	if line = append(line, r.User...); r.User == "" {
		line = append(line, '-')
	}
	line = r.At.AppendFormat(line, ` [02/Jan/2006:15:04:05 -0700] "`)
	line = append(append(append(append(line, r.Method...), ' '), r.Path...), ` HTTP/1.1" `...)
	line = append(strconv.AppendInt(line, int64(r.Status), 10), ` 5120 "https://shop.example/" "Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox/`...)
	return append(strconv.AppendInt(line, int64(100+r.Caller%40), 10), ".0\"\n"...)
}

// Text writes requests in order of time.
func Text(requests ...[]Request) (text []byte) {
	all := slices.Concat(requests...)
	slices.SortStableFunc(all, func(a, b Request) int { return a.At.Compare(b.At) })
	for _, request := range all {
		text = request.AppendLine(text)
	}
	return text
}

// People is a day of visits by callers 0 to n-1. Their numbers of pages have a long tail. A page has up to a
// dozen images, some pages are searches, and some people log in, with a few wrong passwords.
func People(random *rand.Rand, day time.Time, n int) (requests []Request) {
	for caller := range n {
		at := day.Add(time.Duration(random.Int64N(int64(23 * time.Hour))))
		add := func(method, path string, status int) {
			requests = append(requests, Request{At: at, Caller: caller, Method: method, Path: path, Status: status})
		}
		if random.IntN(4) == 0 {
			for ; random.IntN(5) == 0; at = at.Add(8 * time.Second) {
				add("POST", "/login", 401)
			}
			add("POST", "/login", 302)
		}
		for range int(math.Exp(0.7+random.NormFloat64())) + 1 {
			if random.IntN(5) == 0 {
				add("GET", "/search?q=shoes", 200)
			} else {
				add("GET", "/products/"+strconv.Itoa(random.IntN(1000)), 200)
			}
			for range random.IntN(12) {
				at = at.Add(time.Duration(random.IntN(100)) * time.Millisecond)
				add("GET", "/images/shoe.png", 200)
			}
			at = at.Add(time.Duration(random.ExpFloat64() * float64(25*time.Second)))
		}
	}
	return requests
}

// Script repeats a request at about a rate a second, for a length of time.
func Script(random *rand.Rand, request Request, rate float64, length time.Duration) (requests []Request) {
	for end := request.At.Add(length); request.At.Before(end); request.At = request.At.Add(time.Duration(random.ExpFloat64() / rate * float64(time.Second))) {
		requests = append(requests, request)
	}
	return requests
}
