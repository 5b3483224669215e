package function

import (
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
			fn1(validText).taking(tBlob)),
		def("hex, to_hex", "hex(255)",
			"An integer, a text or a blob in hexadecimal.",
			digitsOf(16, "%02X")...),
		def("unhex, from_hex", "unhex('4142')",
			"The bytes of hexadecimal text.",
			fn1(fromDigits(16, 2))),
		def("bin, to_binary", "bin(5)",
			"An integer or a text in binary.",
			digitsOf(2, "%08b")...),
		def("unbin, from_binary", "unbin('01000001')",
			"The bytes of binary text.",
			fn1(fromDigits(2, 8))),
		def("to_base", "to_base(255, 16, 4)",
			"A number in a base from 2 to 36, padded to a length.",
			fn3(toBase),
			fn2(func(x int64, base int32) string { return toBase(x, base, 0) })),
		def("base64, to_base64", "base64('ab'::BLOB)",
			"A blob in Base64.",
			fn1(base64.StdEncoding.EncodeToString)),
		def("from_base64", "from_base64('YWI=')",
			"The bytes of Base64 text.",
			fn1(fromBase64)),
		def("url_encode", "url_encode('a b/é')",
			"Percent-encodes text.",
			fn1(urlEncode)),
		def("url_decode", "url_decode('a%20b')",
			"Undoes percent-encoding.",
			fn1(urlDecode)),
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

func validText(s string) string {
	if !utf8.ValidString(s) {
		fail("the bytes %.80q are not UTF-8", s)
	}
	return s
}

// digitsOf writes negative integers in two's complement.
func digitsOf(base int, byteFormat string) []overload {
	var table [256]string
	for i := range table {
		table[i] = fmt.Sprintf(byteFormat, i)
	}
	ofBytes := fn1(func(b []byte) string {
		checkSize(int64(len(b)), int64(len(table[0])-1))
		var out strings.Builder
		out.Grow(len(b) * len(table[0]))
		for _, c := range b {
			out.WriteString(table[c])
		}
		return out.String()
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
func fromDigits(base, perByte int) func(string) []byte {
	return func(s string) (out []byte) {
		for s != "" {
			n := (len(s)-1)%perByte + 1
			x, err := strconv.ParseUint(s[:n], base, 8)
			if err != nil {
				fail("%q is not a number in base %d", s[:n], base)
			}
			out = append(out, byte(x))
			s = s[n:]
		}
		return out
	}
}

func toBase(x int64, base, length int32) string {
	const maxBase, maxLength = 36, 64
	if x < 0 || base < 2 || base > maxBase || length < 0 || length > maxLength {
		fail("to_base needs a number that is not negative, a base from 2 to 36 and a length up to 64")
	}
	digits := strings.ToUpper(strconv.FormatInt(x, int(base)))
	return repeat("0", int64(length)-int64(len(digits))) + digits
}

func fromBase64(s string) []byte {
	b, err := base64.StdEncoding.DecodeString(s)
	if err != nil {
		fail("cannot read %.80q as Base64", s)
	}
	return b
}

func urlEncode(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }

// urlDecode leaves alone a percent sign that starts no escape.
func urlDecode(s string) string {
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		out = append(out, s[i])
		if s[i] == '%' && i+2 < len(s) {
			if x, err := strconv.ParseUint(s[i+1:i+3], 16, 8); err == nil {
				out[len(out)-1] = byte(x)
				i += 2
			}
		}
	}
	return validText(string(out))
}

func digest(create func() hash.Hash) []overload {
	return mapped([]*typ{tText, tBlob}, func(t *typ) overload {
		return sig(always(func(args []*vector, n int) *vector {
			h := create()
			var sum []byte
			return appendRows(tText, args, args[0].Valid, n, func(dst []byte, i int) []byte {
				h.Reset()
				h.Write(args[0].Bytes(i))
				sum = h.Sum(sum[:0])
				return hex.AppendEncode(dst, sum)
			})
		}), tText, t).with(total)
	})
}

func hashRows(args []*vector, n int) *vector {
	hashes := make([]uint64, n)
	for i, a := range args {
		kernel.Hash(a, hashes, i > 0)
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
func raise(args []*vector, n int) *vector {
	if rows := args[0].Valid.Rows(n); len(rows) > 0 {
		fail("%s", args[0].Text(int(rows[0])))
	}
	return column.Nulls(tNull, n)
}
