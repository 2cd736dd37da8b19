package prompt

import (
	"encoding/base64"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNoise(t *testing.T) {
	assertAll(t, New(nil), Noise,
		"asdfghjkl qwertyuiop", "sdkfjhsdkjfh skdjfhksjdhf", "k#9$Lq!z@8^Vb&2*Xw(0)", "Zk3Jq9XvB7mWp2LcT8yRn5HdG4sFu6Ae1QoKxVjZ",
		"ᚠ۞ᐉ☈ঋ฿ᛝ۩ᜊԆঔ፠ᏍᎦ༒ⴽᚠ۞ᐉ", "\xff\x00\xfe\x01q\x93\x1b\xc0z\x7f\x02\xf9\x88k\x10\xa4\x05\xee\x19\xb2",
	)
}

func TestRepetitionIsNotNoise(t *testing.T) {
	c := New(nil)
	for _, unit := range []string{`{"a":`, "0, ", "0", "a", "-_", "<br>", "test ", "ping\n", "[0,1],", "&nbsp;", "はい"} {
		for _, count := range []int{10, 40, 1000} {
			assertAll(t, c, None, strings.Repeat(unit, count))
		}
	}
}

func TestDrawingsAreNotNoise(t *testing.T) {
	assertAll(t, New(nil), None, `What is this?
        _.--~~^^~~--._
     .-'@#%&$*+=;:!?<>'-.
    /  (o)   ____   (o)  \\
   |   {x}  /WvWv\\  [x]   |
    \\_;:~~~~\\MwMw/~~~~:;_/
       '--..________..--'`)
}

func TestGeneratedNoiseIsCaught(t *testing.T) {
	c := New(nil)
	for name, generate := range noiseGenerators() {
		random := rand.New(rand.NewPCG(noiseSeed, 0))
		var set score
		for range 200 {
			set = set.with(c.Classify(generate(random, 24+random.IntN(400))))
		}
		set.log(t, name)
		assert.GreaterOrEqual(t, set.share(Noise), 0.85, name)
	}
}

const noiseSeed = 20270103

type generator func(random *rand.Rand, length int) string

func noiseGenerators() map[string]generator {
	from := func(characters string) generator {
		runes := []rune(characters)
		return repeating(func(random *rand.Rand) string { return string(runes[random.IntN(len(runes))]) })
	}
	between := func(first, last rune) generator {
		return repeating(func(random *rand.Rand) string { return string(first + random.Int32N(last-first+1)) })
	}
	randomBytes := repeating(func(random *rand.Rand) string { return string([]byte{byte(random.Uint32())}) })
	return map[string]generator{
		"printable ASCII": between(' ', '~'),
		"letters":         from(lowerLetters),
		"letters, digits": from(lowerLetters + strings.ToUpper(lowerLetters) + "0123456789 "),
		"symbols":         from("!@#$%^&*()_+-=[]{};':,./<>?|~"),
		"home row":        from("asdfghjkl; "),
		"keyboard runs": repeating(func(random *rand.Rand) string {
			row := []string{"qwertyuiop", "asdfghjkl ", "zxcvbnm "}[random.IntN(3)]
			return row[random.IntN(4) : len(row)-random.IntN(2)]
		}),
		"mixed scripts": between(0xA1, 0x2FFF),
		"bytes":         randomBytes,
		"base64": func(random *rand.Rand, length int) string {
			return base64.StdEncoding.EncodeToString([]byte(randomBytes(random, length)))
		},
	}
}

func repeating(piece func(*rand.Rand) string) generator {
	return func(random *rand.Rand, length int) string {
		var text strings.Builder
		for range length {
			text.WriteString(piece(random))
		}
		return text.String()
	}
}
