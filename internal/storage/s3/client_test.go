package s3

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"
)

// Only the choice is tested: no client is made.
func TestEndpointDecidesTheAddressingStyle(t *testing.T) {
	type choice struct {
		base      string
		pathStyle bool
	}
	for endpoint, want := range map[string]choice{
		"":                                    {},
		"s3.amazonaws.com":                    {},
		"https://s3.eu-west-1.amazonaws.com/": {},
		"http://localhost:9000":               {"http://localhost:9000", true},
		"store.example":                       {"https://store.example", true},
		"oss-cn-beijing.aliyuncs.com":         {"https://oss-cn-beijing.aliyuncs.com", false},
	} {
		var o sdk.Options
		require.NoError(t, useEndpoint(&o, endpoint))
		require.Equal(t, want, choice{aws.ToString(o.BaseEndpoint), o.UsePathStyle}, endpoint)
	}
}
