// Package sqltext writes names and text into SQL, so that they stay names and text.
package sqltext

import "strings"

// Name returns a name in double quotes.
func Name(name string) string { return Quote(name, `"`) }

// Literal returns text in single quotes. It is only for a dialect in which a backslash is an ordinary character.
func Literal(text string) string { return Quote(text, "'") }

// Quote puts text between two marks, and doubles each mark inside it.
func Quote(text, mark string) string { return mark + strings.ReplaceAll(text, mark, mark+mark) + mark }
