package guard

import (
	"slices"
	"strings"

	"pcop/internal/guard/argv"
)

const (
	kubectl       = "kubectl|oc|k|microk8s.kubectl"
	terraform     = "terraform|tofu|terragrunt"
	docker        = "docker|podman|nerdctl"
	namespaces    = "namespace|namespaces|ns|namespace/*|namespaces/*|ns/*|project"
	ownBuckets    = "delete single objects, as in `aws s3 rm s3://bucket/tmp/report.csv`, or " + askTheUser
	describeFirst = "show the user what it holds, as with `aws rds describe-db-instances`, and " + askTheUser
)

var infraRules = []rule{
	{
		id: "infra.stack", level: Deny, why: "destroys a whole stack of infrastructure",
		instead: "show what would go, as in `terraform plan -destroy`, and " + askTheUser,
		commands: []string{
			terraform + " destroy", terraform + " apply -destroy|--destroy", "terragrunt run-all|run|stack ... destroy", "terragrunt destroy-all",
			"pulumi destroy|down|dn", "pulumi stack rm -f|--force", terraform + " workspace delete -force",
			"cdk|cdktf|aws-cdk destroy", "sam delete", "serverless|sls|sst remove", "amplify delete", "azd down", "eb terminate", "helmfile destroy",
			"aws cloudformation delete-stack|delete-stack-set|delete-stack-instances", "gcloud deployment-manager deployments delete",
			"aws-nuke|cloud-nuke", "copilot app|env delete",
		},
	},
	{
		id: "infra.stack", level: Deny, why: "applies a plan that destroys a whole stack", instead: "stop at `terraform plan -destroy`, and " + askTheUser,
		commands: []string{terraform + " apply"}, when: func(c *call) bool { return c.doomed },
	},
	{
		id: "infra.cluster", level: Deny, why: "deletes a namespace or a cluster, with everything in it",
		instead: "delete one workload, as in `kubectl delete pod web-1`, or try it with `kubectl delete namespace NAME --dry-run=client`",
		commands: []string{
			kubectl + " delete " + namespaces, "eksctl|kops delete cluster", "aws eks|ecs delete-cluster", "az aks delete", "kubeadm reset",
			"gcloud ... container clusters delete", "doctl kubernetes|k8s cluster delete|rm",
		},
	},
	{
		id: "infra.workloads", level: Deny, why: "deletes all workloads or volumes of a kind",
		instead: "delete one by name, as in `kubectl delete pod web-1` or `docker rm -f test-db`",
		commands: []string{
			kubectl + " delete --all", kubectl + " delete ... */[*]", "helm uninstall|delete|del|un [*]",
			docker + " volume prune", docker + " system prune --volumes", docker + " system reset", docker + " volume rm|remove [*]",
			docker + " volume rm|remove -a|--all", docker + " rm -f|--force [*]", docker + " container rm -f|--force [*]",
		},
		unless: "--filter",
	},
	{
		id: "infra.workloads", level: Deny, why: "deletes workloads in every namespace", instead: "delete one by name, as in `kubectl delete pod web-1`",
		commands: []string{kubectl + " delete -A|--all-namespaces"}, unless: "--field-selector",
	},
	{
		id: "infra.volumes", level: Confirm, why: "deletes volumes, with the data in them", instead: "keep the volumes, as `docker compose down` does",
		commands: []string{
			docker + " compose down -v|--volumes", "docker-compose|podman-compose down -v|--volumes",
			kubectl + " delete pv|pvc|persistentvolume*|pv/*|pvc/*|crd|crds|customresourcedefinition*",
		},
	},
	{
		id: "infra.bucket", level: Deny, why: "deletes a bucket, or everything in it", instead: ownBuckets,
		commands: []string{
			"aws s3 rb", "aws s3api delete-bucket", "gsutil|s3cmd|mc rb", "gcloud storage buckets delete",
			"az storage account|container|share delete", "az storage blob delete-batch", "wrangler r2 bucket delete", "b2 delete-bucket",
		},
	},
	{
		id: "infra.bucket", level: Deny, why: "deletes everything in a bucket", instead: ownBuckets,
		commands: []string{
			"aws s3 rm --recursive", "gsutil rm", "gcloud storage rm", "s3cmd del|rm -r|--recursive", "mc rm -r|--recursive", "rclone purge|delete",
		},
		unless: "--include", when: namesWholeBucket,
	},
	{
		id: "infra.bucket-folder", level: Confirm, why: "deletes a whole folder in a bucket", instead: ownBuckets,
		commands: []string{"aws s3 rm --recursive", "gsutil rm -r|-R", "gcloud storage rm -r|--recursive", "rclone purge"},
		unless:   "--include",
		when: func(c *call) bool {
			return !slices.ContainsFunc(c.Args, func(arg string) bool {
				return matchesWord("*/tmp*|*/temp*|*/cache*|*/preview*|*/pr-*|*/build*|*/test*|*/scratch*", arg[strings.IndexByte(arg, ':')+1:])
			})
		},
	},
	{
		id: "infra.database", level: Deny, why: "deletes a managed database or store, with its data", instead: describeFirst,
		commands: []string{
			"aws rds|docdb|neptune delete-db-instance|delete-db-cluster|delete-global-cluster", "aws dynamodb|keyspaces delete-table",
			"aws redshift|memorydb|kafka delete-cluster", "aws elasticache delete-cache-cluster|delete-replication-group|delete-serverless-cache",
			"aws opensearch|es delete-domain|delete-elasticsearch-domain", "aws efs|fsx delete-file-system", "aws backup delete-backup-vault",
			"aws kms schedule-key-deletion", "aws route53 delete-hosted-zone", "aws cognito-idp delete-user-pool", "aws ecr delete-repository",
			"gcloud ... sql|spanner|bigtable|redis|firestore|alloydb|filestore instances|databases|clusters|tables delete", "bq rm",
			"az sql|postgres|mysql|mariadb ... server|db|flexible-server|mi delete", "az cosmosdb|redis|keyvault|acr delete",
			"doctl databases|db delete|rm", "heroku addons:destroy", "pscale database delete", "wrangler d1 delete", "atlas clusters|cluster delete",
			"firebase firestore:delete --all-collections|-r|--recursive", "firebase database:remove /", "neon|neonctl databases delete",
			"fly|flyctl postgres|volumes|volume|vol destroy|delete",
		},
	},
	{
		id: "infra.project", level: Deny, why: "deletes a cloud project or application, with everything in it",
		instead: "list what it holds, as with `gcloud projects list`, and " + askTheUser,
		commands: []string{
			"gcloud projects delete", "gcloud alpha|beta projects delete", "az group delete", "aws organizations close-account|delete-organization",
			"heroku apps:destroy|apps:delete|destroy", "fly|flyctl apps destroy|delete", "fly|flyctl destroy", "vercel project|projects rm|remove",
			"netlify sites:delete", "supabase|neon|neonctl|doctl projects delete", "railway delete",
		},
	},
	{
		id: "infra.machine", level: Confirm, why: "deletes a cloud machine or its disk",
		instead: "stop it, which can be undone, as in `aws ec2 stop-instances --instance-ids ID`",
		commands: []string{
			"aws ec2 terminate-instances|delete-volume|delete-vpc", "gcloud compute instances|disks delete", "az vm|disk delete",
			"doctl compute droplet|volume delete|rm", "hcloud server|volume delete", kubectl + " delete node|nodes",
		},
	},
	{
		id: "infra.repository", level: Deny, why: "deletes a hosted repository, with its issues and history",
		instead:  "archive it, which can be undone, with `gh repo archive OWNER/NAME`",
		commands: []string{"gh|glab repo|project delete", "hub delete", "aws codecommit delete-repository", "az repos delete", "gcloud source repos delete"},
		when:     func(c *call) bool { return c.Name != "gh" || matches("repo", c.Args) },
	},
	{
		id: "infra.repository", level: Deny, why: "deletes a hosted repository or its main branch",
		instead:  "archive it, which can be undone, with `gh repo archive OWNER/NAME`",
		commands: []string{"gh api", "curl"}, when: deletesRepository,
	},
}

func (c *call) notePlan() {
	c.doomed = c.doomed || matchesWord(terraform, c.Name) && matches("plan -destroy -out", c.Args)
}

// namesWholeBucket reports whether an operand is a bucket with no folder after it.
func namesWholeBucket(c *call) bool {
	return slices.ContainsFunc(c.Args, func(arg string) bool {
		_, location, remote := strings.Cut(arg, ":")
		if c.Name == "mc" {
			_, location, remote = strings.Cut(arg, "/")
		}
		return remote && !strings.Contains(strings.Trim(location, "/*"), "/")
	})
}

func deletesRepository(c *call) bool {
	a := c.parse(curlFlags + " --method")
	return strings.EqualFold(a.Value("-X --request --method"), "DELETE") && slices.ContainsFunc(a.Operands, func(url string) bool {
		parts := strings.Split(strings.Trim(strings.TrimPrefix(url, "https://api.github.com"), "/"), "/")
		return parts[0] == "repos" && (len(parts) == 3 || strings.Contains(url, "/refs/heads/") && isMainBranch(argv.Last(parts)))
	})
}
