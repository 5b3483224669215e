package simd

// Unsplit fills dst with values of width bytes. Byte k of value i is src[k*stride+i].
func Unsplit(dst, src []byte, stride, width int) {
	done := unsplitFast(dst, src, stride, width)
	if done*width < len(dst) {
		unsplitGo(dst[done*width:], src[done:], stride, width)
	}
}

func unsplitGo(dst, src []byte, stride, width int) {
	n := len(dst) / width
	for k := range width {
		for i, b := range src[k*stride:][:n] {
			dst[i*width+k] = b
		}
	}
}
