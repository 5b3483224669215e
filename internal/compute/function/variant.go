package function

// variantType has no rules of its own: a VARIANT is moved, and cast to its storage.
func variantType() knownType { return knownType{} }
