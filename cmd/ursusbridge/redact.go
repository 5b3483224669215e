package main

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const secretName = `(?i)pass(word|wd|phrase)?\b|pwd|secret|token|key\b|credential|authorization`

var (
	secretKey = regexp.MustCompile(secretName)
	// user:password@ runs to the last @, because people leave that character unescaped.
	userInfo  = regexp.MustCompile(`(?s)^(?:[\w+.:-]+?://)?[^:=/]*:(.*)@`)
	anyURI    = regexp.MustCompile(`(://[^\s:/@]*:)\S*@`)
	parameter = regexp.MustCompile(`(?:` + secretName + `)\s*=\s*(?P<value>'(?:[^'\\]|\\.)*'|\{[^}]*\}|.*?(?:[&;\s]\w+\s*=|$))`)
	nextKey   = regexp.MustCompile(`[&;\s]\w+\s*=$`)
)

// secretsIn returns the passwords in a URI or a key=value connection string.
func secretsIn(uri string) []string {
	var secrets []string
	if m := userInfo.FindStringSubmatch(uri); m != nil && !strings.HasPrefix(m[1], "//") {
		secrets = append(secrets, m[1])
	}
	for rest := uri; ; {
		at := parameter.FindStringSubmatchIndex(rest)
		if at == nil {
			return secrets
		}
		i := 2 * parameter.SubexpIndex("value")
		value := nextKey.ReplaceAllString(rest[at[i]:at[i+1]], "")
		secrets, rest = append(secrets, value), rest[at[i]+len(value):]
	}
}

// redact hides secrets in a message. A driver that misreads a URI may quote them decoded, or in pieces.
func redact(message string, secrets []string) string {
	var forms []string
	for _, secret := range secrets {
		decoded, _ := url.PathUnescape(secret)
		for _, whole := range []string{secret, decoded} {
			pieces := strings.FieldsFunc(whole, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
			forms = append(append(forms, whole), slices.DeleteFunc(pieces, func(p string) bool { return len(p) < 3 })...)
		}
	}
	slices.SortFunc(forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, form := range forms {
		if form != "" {
			message = strings.ReplaceAll(message, form, "***")
		}
	}
	return anyURI.ReplaceAllString(message, "$1***@")
}
