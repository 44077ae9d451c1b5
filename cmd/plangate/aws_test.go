package main

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/aws-sdk-go-v2/service/kms/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/rogpeppe/go-internal/testscript"

	"plangate/internal/testbed"
)

func init() {
	maps.Copy(commands, map[string]func(*testscript.TestScript, bool, []string){
		// aws ROLE...: points all of AWS at moto, and makes for each role a bucket $BUCKET-ROLE that only
		// a role of that name can use. plangate's own calls of GetCallerIdentity are logged to $WORK/asked.
		"aws": command(func(ts *testscript.TestScript, roles []string) {
			server := httptest.NewServer(guard(ts))
			ts.Defer(server.Close)
			// The proxy keeps on loopback any client that overlooks the endpoint.
			for _, name := range []string{"AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_STS", "HTTP_PROXY", "HTTPS_PROXY"} {
				ts.Setenv(name, server.URL)
			}
			client := s3.NewFromConfig(onMoto(ts.Getenv("MOTO"), testbed.AccessKey), func(o *s3.Options) { o.UsePathStyle = true })
			for _, role := range roles {
				_, err := client.CreateBucket(context.Background(), &s3.CreateBucketInput{Bucket: new(ts.Getenv("BUCKET") + "-" + role)})
				ts.Check(err)
			}
		}),
		// become ARN: gives the job the credentials of a role, in any of moto's accounts.
		"become": command(func(ts *testscript.TestScript, args []string) {
			out, err := sts.NewFromConfig(onMoto(ts.Getenv("MOTO"), testbed.AccessKey)).
				AssumeRole(context.Background(), &sts.AssumeRoleInput{RoleArn: &args[0], RoleSessionName: new("job")})
			ts.Check(err)
			ts.Setenv("AWS_ACCESS_KEY_ID", *out.Credentials.AccessKeyId)
		}),
		// put_parameter ACCOUNT NAME VALUE: writes an SSM parameter in one of moto's accounts.
		"put_parameter": command(func(ts *testscript.TestScript, args []string) {
			role, err := sts.NewFromConfig(onMoto(ts.Getenv("MOTO"), testbed.AccessKey)).
				AssumeRole(context.Background(), &sts.AssumeRoleInput{RoleArn: new("arn:aws:iam::" + args[0] + ":role/writer"), RoleSessionName: new("writer")})
			ts.Check(err)
			_, err = ssm.NewFromConfig(onMoto(ts.Getenv("MOTO"), *role.Credentials.AccessKeyId)).
				PutParameter(context.Background(), &ssm.PutParameterInput{Name: &args[1], Value: &args[2], Type: "String", Overwrite: new(true)})
			ts.Check(err)
		}),
		// tls_proxy URL NAME: sets the variable NAME to the address of a proxy for URL that has a self-signed certificate.
		"tls_proxy": command(func(ts *testscript.TestScript, args []string) {
			target, err := url.Parse(args[0])
			ts.Check(err)
			server := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(target))
			ts.Defer(server.Close)
			ts.Setenv(args[1], server.URL)
		}),
		// kmskey NAME SPEC: makes a signing key in moto, and sets the variable NAME to its ARN.
		"kmskey": command(func(ts *testscript.TestScript, args []string) {
			out, err := kms.NewFromConfig(onMoto(ts.Getenv("MOTO"), testbed.AccessKey)).
				CreateKey(context.Background(), &kms.CreateKeyInput{KeySpec: types.KeySpec(args[1]), KeyUsage: types.KeyUsageTypeSignVerify})
			ts.Check(err)
			ts.Setenv(args[0], *out.KeyMetadata.Arn)
		}),
		// capture NAME PROGRAM ARG...: sets the variable NAME to what a program prints.
		"capture": command(func(ts *testscript.TestScript, args []string) {
			ts.Check(ts.Exec(args[1], args[2:]...))
			ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
		}),
	})
}

func onMoto(endpoint, accessKey string) aws.Config {
	return aws.Config{BaseEndpoint: &endpoint, Region: "us-east-1", Credentials: credentials.NewStaticCredentialsProvider(accessKey, testbed.SecretKey, "")}
}

// guard stands in for the bucket policies that moto does not enforce.
func guard(ts *testscript.TestScript) http.Handler {
	moto, asked := ts.Getenv("MOTO"), ts.Getenv("WORK")+"/asked"
	target, err := url.Parse(moto)
	ts.Check(err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	guarded, signer := regexp.MustCompile("^/"+ts.Getenv("BUCKET")+`-(\w+)`), regexp.MustCompile(`Credential=(\w+)|$`)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect {
			http.Error(w, "no way out", http.StatusForbidden)
			return
		}
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if bytes.Contains(body, []byte("Action=GetCallerIdentity")) && strings.HasPrefix(r.UserAgent(), "aws-sdk-go-v2") && !strings.Contains(r.UserAgent(), "erragrunt") {
			appendTo(ts, asked, "asked\n")
		}
		if role := guarded.FindStringSubmatch(r.URL.Path); role != nil {
			caller, err := sts.NewFromConfig(onMoto(moto, signer.FindStringSubmatch(r.Header.Get("Authorization"))[1])).GetCallerIdentity(r.Context(), nil)
			if err != nil || !strings.Contains(*caller.Arn, ":assumed-role/"+role[1]+"/") {
				http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
				return
			}
		}
		proxy.ServeHTTP(w, r)
	})
}
