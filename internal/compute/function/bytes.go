package function

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash"
	"math/big"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/version"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

func encodings() []entry {
	return []entry{
		def("encode", "encode('é')",
			"The UTF-8 bytes of a text.",
			sig(always(first), tBlob, tText).with(total)),
		def("decode", `decode('\xC3\xA9'::BLOB)`,
			"UTF-8 bytes as text.",
			rewriting(tText, tBlob, appendDecoded)),
		def("hex, to_hex", "hex(255)",
			"An integer, a text or a blob in hexadecimal.",
			digitsOf(16, "%02X")...),
		def("unhex, from_hex", "unhex('4142')",
			"The bytes of hexadecimal text.",
			fromDigits(16, 2)),
		def("bin, to_binary", "bin(5)",
			"An integer or a text in binary.",
			digitsOf(2, "%08b")...),
		def("unbin, from_binary", "unbin('01000001')",
			"The bytes of binary text.",
			fromDigits(2, 8)),
		def("to_base", "to_base(255, 16, 4)",
			"A number in a base from 2 to 36, padded to a length.",
			fn3(toBase),
			fn2(func(x int64, base int32) string { return toBase(x, base, 0) })),
		def("base64, to_base64", "base64('ab'::BLOB)",
			"A blob in Base64.",
			partwise(tBlob, atByte, base64.StdEncoding.AppendEncode)),
		def("from_base64", "from_base64('YWI=')",
			"The bytes of Base64 text.",
			rewriting(tBlob, tText, appendFromBase64)),
		def("url_encode", "url_encode('a b/é')",
			"Percent-encodes text.",
			partwise(tText, atByte, appendURLEncoded)),
		def("url_decode", "url_decode('a%20b')",
			"Undoes percent-encoding.",
			rewriting(tText, tText, appendURLDecoded)),
		def("md5", "md5('a')",
			"The MD5 digest, in hexadecimal.",
			digest(md5.New)...),
		def("sha1", "length(sha1('a'))",
			"The SHA-1 digest, in hexadecimal.",
			digest(sha1.New)...),
		def("sha256", "left(sha256('a'), 16)",
			"The SHA-256 digest, in hexadecimal.",
			digest(sha256.New)...),
		def("hash", "hash(1, 'a') = hash(1, 'a')",
			"A 64-bit hash of any values. It is not DuckDB's, and not meant to be stored.",
			sig(always(hashRows), tUint64, anyType, anyType).with(variadic|seesNulls|total)),
		def("typeof", "typeof(1.5)",
			"The name of a value's type.",
			fn0(typeName, anyType).with(seesNulls)),
		def("version", "version() <> ''",
			"The version of ursusbridge.",
			fn0(func(*call) *vector { return column.Strings(tText, version.Number) })),
		def("error", "CASE WHEN 1 < 0 THEN error('negative') ELSE 1 END",
			"Fails with a message.",
			sig(always(raise), tNull, tText).with(volatile)),
	}
}

func checkUTF8(m *Meter, s []byte) {
	m.eachPart(s, atCharacter, func(part []byte) {
		if !utf8.Valid(part) {
			fail("the bytes %.80q are not UTF-8", s)
		}
	})
}

func appendDecoded(m *Meter, dst, s []byte) []byte {
	checkUTF8(m, s)
	return m.append(dst, s)
}

// digitsOf writes negative integers in two's complement.
func digitsOf(base int, byteFormat string) []overload {
	var table [256]string
	for i := range table {
		table[i] = fmt.Sprintf(byteFormat, i)
	}
	ofBytes := partwise(tBlob, atByte, func(dst, part []byte) []byte {
		for _, c := range part {
			dst = append(dst, table[c]...)
		}
		return dst
	})
	unsigned := func(x uint64) string { return strings.ToUpper(strconv.FormatUint(x, base)) }
	return []overload{
		ofBytes.taking(tText),
		ofBytes,
		fn1(unsigned),
		fn1(func(x int64) string { return unsigned(uint64(x)) }),
		fn1(func(x hugeint) string {
			z := int128.Big(x)
			modulus := new(big.Int).Lsh(big.NewInt(1), 128)
			return strings.ToUpper(z.Mod(z, modulus).Text(base))
		}),
	}
}

// fromDigits reads bytes that are written as perByte digits each. The first byte may have fewer.
func fromDigits(base, perByte int) overload {
	return rewriting(tBlob, tText, func(m *Meter, dst, s []byte) []byte {
		dst = m.grow(dst, int64(len(s)/perByte+1))
		for len(s) > 0 {
			m.step(perByte)
			n := (len(s)-1)%perByte + 1
			x, err := strconv.ParseUint(mem.String(s[:n]), base, 8)
			if err != nil {
				fail("%q is not a number in base %d", s[:n], base)
			}
			dst = append(dst, byte(x))
			s = s[n:]
		}
		return dst
	})
}

func toBase(x int64, base, length int32) string {
	const maxBase, maxLength = 36, 64
	if x < 0 || base < 2 || base > maxBase || length < 0 || length > maxLength {
		fail("to_base needs a number that is not negative, a base from 2 to 36 and a length up to 64")
	}
	digits := strings.ToUpper(strconv.FormatInt(x, int(base)))
	return zeroPadded(digits, int(length))
}

func appendFromBase64(m *Meter, dst, s []byte) []byte {
	dst = m.grow(dst, int64(base64.StdEncoding.DecodedLen(len(s))))
	rest := s
	// A part that has only digits is a whole number of groups, and so can be read by itself.
	for len(rest) > partBytes && !bytes.ContainsAny(rest[:partBytes], "=\r\n") {
		m.poll()
		longer, err := base64.StdEncoding.AppendDecode(dst, rest[:partBytes])
		if err != nil {
			break
		}
		dst = longer
		rest = rest[partBytes:]
	}
	dst, err := base64.StdEncoding.AppendDecode(dst, rest)
	if err != nil {
		fail("cannot read %.80q as Base64", s)
	}
	return dst
}

func appendURLEncoded(dst, s []byte) []byte {
	return append(dst, strings.ReplaceAll(url.QueryEscape(mem.String(s)), "+", "%20")...)
}

// appendURLDecoded leaves alone a percent sign that starts no escape.
func appendURLDecoded(m *Meter, dst, s []byte) []byte {
	start := len(dst)
	dst = m.grow(dst, int64(len(s)))
	for i := 0; i < len(s); i++ {
		m.step(1)
		dst = append(dst, s[i])
		if s[i] == '%' && i+2 < len(s) {
			if x, err := strconv.ParseUint(mem.String(s[i+1:i+3]), 16, 8); err == nil {
				dst[len(dst)-1] = byte(x)
				i += 2
			}
		}
	}
	checkUTF8(m, dst[start:])
	return dst
}

func digest(create func() hash.Hash) []overload {
	return mapped([]*typ{tText, tBlob}, func(t *typ) overload {
		return sig(always(func(m *Meter, args []*vector, n int) *vector {
			h := create()
			var sum []byte
			return appendRows(m, tText, args[0].Valid, n, func(dst []byte, i int) []byte {
				h.Reset()
				m.eachPart(args[0].Bytes(i), atByte, func(part []byte) { h.Write(part) })
				sum = h.Sum(sum[:0])
				return hex.AppendEncode(dst, sum)
			})
		}), tText, t).with(total)
	})
}

func hashRows(m *Meter, args []*vector, n int) *vector {
	hashes := make([]uint64, n)
	for i, a := range args {
		m.poll()
		kernel.HashPolling(a, hashes, i > 0, m.poll)
	}
	return column.New(tUint64, hashes, nil)
}

func typeName(c *call) *vector {
	if c.types[0].Kind == column.Null {
		return column.Strings(tText, `"NULL"`)
	}
	return column.Strings(tText, c.types[0].String())
}

// raise fails with the first message that is not null.
func raise(_ *Meter, args []*vector, n int) *vector {
	if rows := args[0].Valid.Rows(n); len(rows) > 0 {
		fail("%s", args[0].Text(int(rows[0])))
	}
	return column.Nulls(tNull, n)
}
