package guard

import (
	"path"
	"slices"
	"strings"

	"pcop/internal/guard/argv"
	"pcop/internal/guard/walk"
)

const (
	sendsOut      = "sends credentials to another machine"
	sendTheNames  = "send a file with no values in it, as in `curl -F file=@.env.example URL`; to use a token, put it in a header"
	printsKey     = "would print a private key or a store of secrets"
	useWithoutSee = "use the key without reading it, as in `ssh -i ~/.ssh/id_ed25519 HOST`; the public half is `cat ~/.ssh/id_ed25519.pub`"

	curlData  = "-d --data --data-binary --data-raw --data-ascii --data-urlencode --json -F --form --form-string --url-query"
	curlFlags = curlData + " -T --upload-file -o --output --output-dir -H --header -u --user -X --request -b --cookie -K --config " +
		"-E --cert --key --cacert --oauth2-bearer -w -A -e -x -m"
)

var secretRules = []rule{
	{
		id: "secrets.print", level: Deny, why: printsKey, instead: useWithoutSee,
		touches: func(t *target) bool { return (t.op == show || t.op == showTree) && !t.Captured && t.isKey() },
	},
	{
		id: "secrets.print", level: Deny, why: printsKey, instead: useWithoutSee,
		commands: []string{strings.ReplaceAll(printers, " ", "|") + "|tee|sed|awk|grep|rg|sort|jq|tr|echo|printf|pbcopy|xclip|xsel|wl-copy|python*|node"},
		when:     func(c *call) bool { return !c.Captured && strings.Contains(c.Stdin+strings.Join(c.Args, ""), walk.Key) },
	},
	{
		id: "secrets.print", level: Deny, why: printsKey, instead: "list the accounts alone, with `getent passwd`",
		commands: []string{"getent shadow|gshadow"},
	},
	{
		id: "secrets.search", level: Confirm, why: "searches the folders that hold the user's keys, and may print them",
		instead: "search a narrower folder, or list only names, as in `grep -rl TEXT ~`",
		touches: func(t *target) bool {
			home := t.places().home
			return t.op == showTree && covers(t.path, home) && (exists(home+"/.ssh") || exists(home+"/.secrets") || exists(home+"/.aws"))
		},
	},
	{id: "secrets.send", level: Deny, why: sendsOut, instead: sendTheNames, commands: []string{"curl"}, when: curlSendsSecret},
	{
		id: "secrets.send", level: Deny, why: sendsOut, instead: sendTheNames,
		commands: []string{"wget"},
		when: func(c *call) bool {
			a := c.parse("--post-file --body-file --post-data --body-data --header --password")
			return c.anySecretFile(a.Values("--post-file --body-file")) || anySecretText(a.Values("--post-data --body-data")) || secretInURL(a.Operands)
		},
	},
	{
		id: "secrets.send", level: Deny, why: sendsOut, instead: sendTheNames,
		commands: []string{"nc|ncat|netcat|telnet|ssh|sftp|ftp|lftp|sendmail|msmtp|websocat", "openssl s_client"},
		when:     func(c *call) bool { return holdsSecret(c.Stdin) || c.putsSecret() },
	},
	{
		id: "secrets.send", level: Deny, why: sendsOut, instead: sendTheNames,
		commands: []string{
			"http|https|xh|socat|mail|mailx|mutt|s-nail|swaks|pastebinit|wgetpaste|gist|gist-paste|croc|wormhole|ffsend|dig|nslookup",
			"gh|glab gist|snippet|release create|new|edit|upload", "gh|glab api",
		},
		when: func(c *call) bool {
			a := c.parse("-H --header -t --title -d --desc -s --subject --cert --cert-key --verify --auth")
			data := slices.DeleteFunc(slices.Clone(a.Operands), func(arg string) bool { return matchesWord("authorization:*|x-*:*", strings.ToLower(arg)) })
			data = append(data, a.Values("--input --attach --field")...)
			return holdsSecret(c.Stdin) || anySecretText(data) || slices.ContainsFunc(data, func(arg string) bool {
				if c.Name == "socat" && matchesWord("file:*|open:*", strings.ToLower(arg)) {
					arg = arg[len("file:"):]
				}
				return !strings.ContainsAny(arg, " :") && c.isSecretFile(arg[strings.IndexByte(arg, '@')+1:])
			})
		},
	},
	{
		id: "secrets.send", level: Deny, why: sendsOut, instead: sendTheNames,
		commands: []string{"gh|glab issue|pr|mr create|new|edit|comment|note"},
		when: func(c *call) bool {
			return anySecretText(c.Args) || c.anySecretFile(c.parse("-F --body-file -b --body -t --title").Values("-F --body-file"))
		},
	},
	{
		id: "secrets.send", level: Deny, why: sendsOut, instead: "leave them out, as in `rsync -a --exclude .env ./ HOST:app/`",
		commands: []string{"scp|rsync"},
		when: func(c *call) bool {
			_, sources, destination := c.copyArgs()
			return isRemote(destination) && c.anySecretFile(slices.DeleteFunc(slices.Clone(sources), isRemote))
		},
	},
	{
		id: "secrets.send", level: Deny, why: sendsOut, instead: sendTheNames,
		commands: []string{"aws s3 cp|mv|sync", "gsutil cp|mv|rsync", "gcloud storage cp|mv|rsync", "gcloud compute scp", "rclone copy*|move*|sync|rcat", "s3cmd put|sync"},
		when: func(c *call) bool {
			operands := c.parse("--exclude --include -x").Operands
			remote := slices.IndexFunc(operands, isRemote)
			return remote >= 0 && (holdsSecret(c.Stdin) || c.anySecretFile(operands[:remote]))
		},
	},
	{
		id: "secrets.send", level: Deny, why: sendsOut, instead: sendTheNames,
		commands: []string{"aws s3api put-object", "az storage blob|file upload"},
		when:     func(c *call) bool { return c.anySecretFile(c.parse("--body -f --file").Values("--body -f --file")) },
	},
	{
		id: "secrets.send", level: Deny, why: sendsOut, instead: sendTheNames,
		touches: func(t *target) bool { return t.op == write && t.in("/dev/tcp", "/dev/udp") && holdsSecret(t.Stdin) },
	},
}

const (
	sshKeyNames = "id_rsa*|id_dsa*|id_ecdsa*|id_ed25519*"
	secretNames = ".env|.env.*|.env[*]|.env-*|*.env|.envrc|*.key|*.pem|*.p12|*.pfx|*.p8|*.jks|*.keystore|*.ppk|*.kdbx|*.tfstate|" + sshKeyNames + "|" +
		"credentials|*credentials*.json|credentials.y*ml|*service?account*.json|*-key.json|client_secret*|secrets|secret*.json|secret*.y*ml|secrets.toml|" +
		"kubeconfig*|*_key|.npmrc|.netrc|.pypirc|.pgpass|.my.cnf|.git-credentials|.vault-token"
	publicNames = "*.pub|*example*|*sample*|*template*|*.dist|*.defaults|*.schema*|*.md|*public*|*pubkey*|*cert*.pem|ca.pem|ca-*.pem|*chain.pem|*csr*"
	// What ~/.ssh holds besides private keys.
	sshPublicNames = "*.pub|config|config.*|conf.d|known_hosts*|authorized_keys*|allowed_signers"
	secretFolders  = ".aws .gnupg .kube .azure .config/gcloud .config/gh .docker/config.json .password-store"
)

// isKey reports whether the target may not even be printed.
func (t *target) isKey() bool {
	p := t.places()
	if t.secrets[t.path] == "" && matchesWord(sshPublicNames, path.Base(t.named)) && matchesWord(sshPublicNames, path.Base(t.path)) && !t.in(p.home+"/.secrets") {
		return false
	}
	return t.secrets[t.path] == walk.Key || t.in(p.keyStores...) && t.path != "/etc/*" ||
		t.in(p.ssh...) && !strictlyIn(p.home+"/.ssh/config.d", t.path) ||
		t.op == showTree && relate(t.path, p.home+"/.aws") == same ||
		strings.Contains(t.path, walk.Some) && covers(fixedPart(t.path), p.home) && matchesWord(sshKeyNames+"|id_[*]", path.Base(t.path))
}

// isSecret reports whether the target may not be sent out.
func (t *target) isSecret() bool {
	home := t.places().home
	for _, name := range slices.Compact([]string{strings.ToLower(path.Base(t.path)), strings.ToLower(path.Base(t.named))}) {
		if matchesWord(secretNames, name) && !matchesWord(publicNames, name) {
			return true
		}
	}
	return t.secrets[t.path] != "" || t.isKey() || t.in("/proc/*/environ") || t.path == home ||
		slices.ContainsFunc(strings.Fields(secretFolders), func(dir string) bool { return t.in(home + "/" + dir) })
}

func (c *call) isSecretFile(arg string) bool {
	if argv.In(arg, "- . /dev/stdin") || strings.HasPrefix(arg, "/dev/fd/") {
		return holdsSecret(c.Stdin)
	}
	if joined := walk.Join(c.Dir, arg); !path.IsAbs(joined) || c.Host.Kind == walk.Disposable {
		arg = "/" + joined // its name still tells
	}
	local := &call{&walk.Command{Dir: c.Dir}, c.judge}
	return slices.ContainsFunc(local.resolve(touch{take, c.expandHome(arg)}), (*target).isSecret)
}

func (c *call) anySecretFile(args []string) bool { return slices.ContainsFunc(args, c.isSecretFile) }

func holdsSecret(s string) bool { return strings.ContainsAny(s, walk.Secret+walk.Key) }

func anySecretText(texts []string) bool { return slices.ContainsFunc(texts, holdsSecret) }

// secretInURL looks only past the host: a URL may itself come from a .env file.
func secretInURL(urls []string) bool {
	return slices.ContainsFunc(urls, func(url string) bool {
		return strings.Contains(url, "://") && holdsSecret(url[strings.LastIndexByte(url, ':'):])
	})
}

func curlSendsSecret(c *call) bool {
	a := c.parse(curlFlags)
	files := a.Values("-T --upload-file")
	for _, f := range a.Flags {
		if !argv.In(f.Name, curlData) {
			continue
		}
		at := strings.IndexAny(f.Value, "@<")
		switch {
		case holdsSecret(f.Value):
			return true
		case at == 0, at > 0 && argv.In(f.Name, "-F --form --data-urlencode"):
			file, _, _ := strings.Cut(f.Value[at+1:], ";")
			files = append(files, strings.Trim(file, `"`))
		}
	}
	return c.anySecretFile(files) || secretInURL(a.Operands)
}

// putsSecret reports whether a batch of ftp commands uploads credentials, or ssh is given them in its command.
func (c *call) putsSecret() bool {
	if c.Name == "ssh" {
		return holdsSecret(argv.Last(c.Args))
	}
	words := strings.Fields(strings.ReplaceAll(c.Stdin+" "+strings.Join(c.Args, " "), ";", " "))
	for i := 1; i < len(words); i++ {
		if argv.In(words[i-1], "put mput") && c.isSecretFile(words[i]) {
			return true
		}
	}
	return false
}

// trackSecrets follows credentials through a command: into the files that it
// writes, and into its output, for which it returns a marker.
func (c *call) trackSecrets(targets []*target) (mark string) {
	switch {
	case c.printsCredentials():
		mark = walk.Secret
	case !holdsSecret(c.Stdin), matchesWord("echo|printf|pwd|date|hostname|wc|*sum|md5|curl|ssh-add|ssh-keygen|docker|xargs", c.Name): // their output does not hold their input
	case strings.Contains(c.Stdin, walk.Key):
		mark = walk.Key
	default:
		mark = walk.Secret
	}
	for _, t := range targets {
		switch {
		case t.changes() || mark == walk.Key || !t.isSecret():
		case t.isKey():
			mark = walk.Key
		default:
			mark = walk.Secret
		}
	}
	for _, t := range targets {
		if mark != "" && t.op == write && t.path != t.workspace() && !t.in("/dev") && !isDir(t.path) {
			c.secrets[t.path] = mark
		}
	}
	return mark
}

func (c *call) printsCredentials() bool {
	switch c.Name {
	case "env", "printenv":
		return len(c.parse("-u").Operands) == 0
	case "gpg":
		return matches("--export-secret-*", c.Args)
	case "kubectl":
		return matches("get secret|secrets|secret/* -o*|--output", c.Args) || matches("config view --raw", c.Args)
	case "aws":
		return matches("configure export-credentials", c.Args) || matches("secretsmanager get-secret-value", c.Args)
	}
	return false
}
