package function

import "encoding/json"

func jsonType() knownType {
	return knownType{castFrom: castToJSON, context: jsonContext, ordered: true}
}

func castToJSON(_ caster, from, to *typ) converter {
	if !isText(from) {
		return nil
	}
	return convertRows(to, func(text []byte) ([]byte, bool) { return text, json.Valid(text) })
}

func jsonContext(from, to *typ) castContext {
	switch {
	case isText(to):
		return castImplicitly
	case isText(from):
		return castOnAssign
	}
	return castExplicit
}
