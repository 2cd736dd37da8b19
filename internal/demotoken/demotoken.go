// Package demotoken signs the account tokens that `weir envoy --demo-key`
// accepts. Its key is public, so it serves only tests and the demo.
package demotoken

import (
	"encoding/base64"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

const (
	Issuer = "https://insecure-demo.invalid"
	Key    = "PUBLIC-DEMO-KEY-anyone-can-forge-an-account"
)

// JWKS is the key as Envoy takes it.
func JWKS() string {
	return `{"keys": [{"kty": "oct", "alg": "HS256", "kid": "PUBLIC-DEMO-KEY", "k": "` + base64.RawURLEncoding.EncodeToString([]byte(Key)) + `"}]}`
}

// Sign returns a token for an account, valid for a day.
func Sign(account string) (string, error) {
	return jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.RegisteredClaims{
		Issuer:    Issuer,
		Subject:   account,
		ExpiresAt: jwt.NewNumericDate(time.Now().Add(24 * time.Hour)),
	}).SignedString([]byte(Key))
}
