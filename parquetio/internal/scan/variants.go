package scan

// A VARIANT is written anew as it is imported, through buffers that double as they grow.
const (
	variantCopies    = 3
	variantPartBytes = 16 // for each shredded field and element, besides its name
)

// chargeVariants counts what the consumer will take to put together the variants in a field.
func (g *group) chargeVariants(f *field, inside bool) error {
	inside = inside || f.IsVariant()
	if inside {
		c := g.leaves[f.leaf]
		size := c.entries * (len(f.Name) + variantPartBytes)
		if len(f.children) == 0 {
			size += variantCopies * c.size()
		}
		if err := g.memory.build(size); err != nil {
			return err
		}
	}
	for _, child := range f.children {
		if err := g.chargeVariants(child, inside); err != nil {
			return err
		}
	}
	return nil
}
