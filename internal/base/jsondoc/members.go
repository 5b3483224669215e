package jsondoc

import (
	"errors"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// Member is a key of an object, and the text of its value.
type Member struct {
	Key, Value string
	// Last is the last element of a value that is an array, or "".
	Last string
}

// Members is [Check] and then [Each] for a document that is an object, in one pass. The result shares its memory.
func Members(document []byte) ([]Member, error) {
	s := scanner{text: document, depth: 1, progress: func(int) {}}
	if members, end := s.members(SkipSpaces(document, 0)); SkipSpaces(document, end) == len(document) {
		return members, nil
	}
	text := mem.String(document)
	if err := Check(text); err != nil {
		return nil, err
	}
	if !IsObject(Root(text)) {
		return nil, describe(text, errors.New("is not a JSON object"))
	}
	var members []Member
	Each(Root(text), func(key, value string) bool {
		members = append(members, Member{Key: key, Value: value})
		if IsArray(value) {
			members[len(members)-1].Last = IndexPath(-1).Find(value, func(int) {})
		}
		return true
	})
	return members, nil
}

// members reads an object that is not empty.
func (s *scanner) members(i int) (members []Member, end int) {
	text := s.text
	for before := byte('{'); ByteAt(text, i) == before; before = ',' {
		keyStart := SkipSpaces(text, i+1)
		if ByteAt(text, keyStart) != '"' {
			return nil, GaveUp
		}
		keyEnd, _ := SkipString(text, keyStart)
		colon := SkipSpaces(text, keyEnd)
		if ByteAt(text, colon) != ':' {
			return nil, GaveUp
		}
		start := SkipSpaces(text, colon+1)
		last, end := s.valueWithLast(start)
		if end == GaveUp {
			return nil, GaveUp
		}
		key := Unquote(mem.String(text[keyStart:keyEnd]))
		members = append(members, Member{Key: key, Value: mem.String(text[start:end]), Last: mem.String(last)})
		i = SkipSpaces(text, end)
	}
	if members == nil {
		return nil, GaveUp
	}
	return members, s.close(i, '}')
}

// valueWithLast is value that also returns an array's last element.
func (s *scanner) valueWithLast(i int) (last []byte, end int) {
	text := s.text
	if ByteAt(text, i) != '[' || ByteAt(text, SkipSpaces(text, i+1)) == ']' {
		return nil, s.value(i, offPath)
	}
	s.depth++
	for before := byte('['); ByteAt(text, i) == before; before = ',' {
		start := SkipSpaces(text, i+1)
		end := s.value(start, offPath)
		if end == GaveUp {
			return nil, GaveUp
		}
		last = text[start:end]
		i = SkipSpaces(text, end)
	}
	return last, s.close(i, ']')
}
