// Package secret finds the passwords in connection strings, and hides them in messages.
package secret

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// secretName matches the name of a setting whose value is a secret.
const secretName = `(?i)pass(word|wd|phrase)?\b|pwd|secret|token|key\b|credential|authorization`

var (
	secretKey = regexp.MustCompile(secretName)
	// user:password@ runs to the last @, because people leave that character unescaped.
	userInfo = regexp.MustCompile(`(?s)^(?:[\w+.:-]+?://)?[^:=/]*:(.*)@`)
	// anyURI matches the password of a URI anywhere in a message.
	anyURI = regexp.MustCompile(`(://[^\s:/@]*:)\S*@`)
	// parameter matches a secret in a connection string. Its value is in quotes, in braces, or runs up to and
	// including the next key.
	parameter = regexp.MustCompile(`(?:` + secretName + `)\s*=\s*` +
		`(?P<value>'(?:[^'\\]|\\.)*'|\{[^}]*\}|.*?(?:[&;\s]\w+\s*=|$))`)
	nextKey = regexp.MustCompile(`[&;\s]\w+\s*=$`)
)

// IsKey reports whether the setting of that name holds a secret.
func IsKey(name string) bool { return secretKey.MatchString(name) }

// In returns the passwords in a URI or a key=value connection string.
func In(uri string) []string {
	var secrets []string
	if m := userInfo.FindStringSubmatch(uri); m != nil && !strings.HasPrefix(m[1], "//") {
		secrets = append(secrets, m[1])
	}
	valueGroup := parameter.SubexpIndex("value")
	for rest := uri; ; {
		match := parameter.FindStringSubmatchIndex(rest)
		if match == nil {
			return secrets
		}
		start, end := match[2*valueGroup], match[2*valueGroup+1]
		value := nextKey.ReplaceAllString(rest[start:end], "")
		secrets = append(secrets, value)
		rest = rest[start+len(value):]
	}
}

// Redact hides secrets in a message. A driver that misreads a URI may quote them decoded, or in pieces.
func Redact(message string, secrets []string) string {
	var forms []string
	for _, secret := range secrets {
		decoded, _ := url.PathUnescape(secret)
		forms = append(forms, secret, decoded)
		forms = append(forms, piecesOf(secret)...)
		forms = append(forms, piecesOf(decoded)...)
	}
	// The longest go first, since hiding a piece would keep the whole from matching.
	slices.SortFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, form := range forms {
		if form != "" {
			message = strings.ReplaceAll(message, form, "***")
		}
	}
	return anyURI.ReplaceAllString(message, "$1***@")
}

// minPieceBytes is the length of the shortest piece of a secret that is hidden by itself.
const minPieceBytes = 3

// piecesOf returns the runs of letters and digits in a secret.
func piecesOf(secret string) []string {
	pieces := strings.FieldsFunc(secret, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return slices.DeleteFunc(pieces, func(piece string) bool { return len(piece) < minPieceBytes })
}
