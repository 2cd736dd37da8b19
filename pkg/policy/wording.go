package policy

import "golang.org/x/text/language"

// Text is one of the things that a page can say.
type Text int

// The texts of a refusal, and then those of a challenge.
const (
	TextTitle Text = iota
	TextSlowDown
	TextSpent
	TextBanned
	TextComeBack
	TextReady
	TextRefusedTitle
	TextBlocked
	TextTooLarge
	TextUnavailable
	TextFormNotSent
	TextRetry
	TextBack
	TextHelp

	TextCheckTitle
	TextCheck
	TextChecking
	TextDone
	TextDownload
	TextResend
	TextNoScripts
	TextNoCookies
	TextNotAccepted
	TextCheckBusy
	TextContinue
	TextOtherTab
	// Texts is how many there are.
	Texts
)

// WhenPlaceholder stands in TextComeBack for words such as "in 10 minutes".
const WhenPlaceholder = "{when}"

var texts = [Texts]struct{ name, english string }{
	TextTitle:        {"title", "Too many requests"},
	TextSlowDown:     {"slow_down", "There have been more requests than this site allows in a short time."},
	TextSpent:        {"spent", "The allowance for this has been used up for now."},
	TextBanned:       {"banned", "Access is paused, because requests kept coming after the limit was reached."},
	TextComeBack:     {"come_back", "Please try again " + WhenPlaceholder + "."},
	TextReady:        {"ready", "You can try again now."},
	TextRefusedTitle: {"refused_title", "We could not let you through"},
	TextBlocked:      {"blocked", "This site does not accept this request from you or your network."},
	TextTooLarge:     {"too_large", "This request is larger than the site allows, so waiting will not help."},
	TextUnavailable:  {"unavailable", "The site cannot take this request just now."},
	TextFormNotSent:  {"form_not_sent", "Your form has not been sent."},
	TextRetry:        {"retry", "Try again"},
	TextBack:         {"back", "Go back"},
	TextHelp:         {"help", ""},
	TextCheckTitle:   {"check_title", "One moment"},
	TextCheck:        {"check", "We are getting more requests than usual, so we need to check your browser."},
	TextChecking:     {"checking", "This is automatic and usually takes a few seconds."},
	TextDone:         {"done", "Done. Taking you there."},
	TextDownload:     {"download", "If a download has started, you can go back."},
	TextResend:       {"resend", "If your browser asks, let it send the form again. The first one did not arrive."},
	TextNoScripts:    {"no_scripts", "This check needs JavaScript. Turn it on and reload the page, or wait."},
	TextNoCookies:    {"no_cookies", "This check needs cookies. Allow them for this site, or wait."},
	TextNotAccepted:  {"not_accepted", "The check was not accepted."},
	TextCheckBusy:    {"check_busy", "The check itself is busy."},
	TextContinue:     {"continue", "Continue to the check"},
	TextOtherTab:     {"other_tab", "The check opens in a new tab. When you have passed it, come back here and try again to send your form."},
}

// String is the text's name in a policy.
func (t Text) String() string { return texts[t].name }

// Wording is what the pages say in one language. All of it is plain text.
type Wording struct {
	// Language is a BCP 47 tag.
	Language string
	// English is set for any variety of English.
	English bool
	Texts   [Texts]string
}

// NewWording returns a wording for a language, with the English texts until they are replaced.
func NewWording(tag language.Tag) *Wording {
	base, _ := tag.Base()
	w := &Wording{Language: tag.String(), English: base.String() == "en"}
	for text := range Texts {
		w.Texts[text] = texts[text].english
	}
	return w
}
