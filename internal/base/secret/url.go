package secret

import "regexp"

var (
	// urlUser matches an HTTP URL up to the end of its user and password.
	urlUser = regexp.MustCompile(`(?i)\b(https?://)[^\s/?#'"]*@`)
	// urlQuery matches an HTTP URL with a query, which ends before any punctuation of the sentence around it.
	urlQuery = regexp.MustCompile(`(?i)\b(https?://[^\s?'"]*)\?[^\s'"]*[^\s'":,;.)]`)
)

// HideURLs takes the user, the password and the query out of every HTTP URL in a message.
func HideURLs(message string) string {
	return urlQuery.ReplaceAllString(urlUser.ReplaceAllString(message, "$1"), "$1")
}
