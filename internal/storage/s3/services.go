package s3

import (
	"cmp"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/ssocreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sso"
	"github.com/aws/aws-sdk-go-v2/service/ssooidc"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// sharedEndpoint is the endpoint for every service, from AWS_ENDPOINT_URL or a profile's endpoint_url, or nil.
// The SDK's loader makes its STS and SSO clients before it reads that setting, and so would send a private
// store's tokens to AWS. An endpoint for the one service still comes first.
type sharedEndpoint struct{ url *string }

func (e sharedEndpoint) forSTS(o *sts.Options) { o.BaseEndpoint = cmp.Or(o.BaseEndpoint, e.url) }

// loadOptions cover every client but that of a profile's role, which adjustRole makes.
// The loader also calls some of them without a client.
func (e sharedEndpoint) loadOptions() []loadOption {
	return []loadOption{
		config.WithWebIdentityRoleCredentialOptions(func(o *stscreds.WebIdentityRoleOptions) {
			if client, ok := o.Client.(*sts.Client); ok {
				o.Client = sts.New(client.Options(), e.forSTS)
			}
		}),
		config.WithSSOProviderOptions(func(o *ssocreds.Options) {
			if client, ok := o.Client.(*sso.Client); ok {
				options := client.Options()
				options.BaseEndpoint = cmp.Or(options.BaseEndpoint, e.url)
				o.Client = sso.New(options)
			}
		}),
		config.WithSSOTokenProviderOptions(func(o *ssocreds.SSOTokenProviderOptions) {
			if client, ok := o.Client.(*ssooidc.Client); ok {
				options := client.Options()
				options.BaseEndpoint = cmp.Or(options.BaseEndpoint, e.url)
				o.Client = ssooidc.New(options)
			}
		}),
	}
}
