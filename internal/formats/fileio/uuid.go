package fileio

// canonicalUUID is the shape of a UUID as it is printed. An x stands for a hexadecimal digit in lower case.
const canonicalUUID = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"

// IsCanonicalUUID reports whether a value would be printed as it is written. Reading any other spelling as a UUID
// would change its characters, and 32 digits without hyphens may as well be a digest.
func IsCanonicalUUID(value string) bool {
	if len(value) != len(canonicalUUID) {
		return false
	}
	for i := range len(value) {
		if uuidShapes[value[i]] != canonicalUUID[i] {
			return false
		}
	}
	return true
}

// uuidShapes gives the character of canonicalUUID that stands for each byte, or zero. Tests of ranges would branch
// unpredictably on random digits.
var uuidShapes = func() (shapes [256]byte) {
	for _, digit := range "0123456789abcdef" {
		shapes[digit] = 'x'
	}
	shapes['-'] = '-'
	return shapes
}()
