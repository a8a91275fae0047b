package guard

import (
	"cmp"
	"slices"
	"strings"

	"pcop/internal/guard/argv"
	"pcop/internal/guard/walk"
)

const (
	vitalServices = "ssh|sshd|ssh.*|sshd.*|dbus|dbus.*|dbus-*|network|network.*|networking|networking.*|networkmanager|networkmanager.*|network-manager|" +
		"systemd-networkd*|systemd-resolved*|systemd-logind*|systemd-journald*|systemd-udevd*|wpa_supplicant*|dhcpcd*"
	vitalProcesses    = "ssh|sshd|sshd:*|init|systemd|systemd-*|launchd|dbus|dbus-*|networkmanager|wpa_supplicant|dhclient|dhcpcd"
	essentialPackages = "libc6|libc6:*|libc-bin|glibc|musl|systemd|systemd-sysv|init|dbus|bash|dash|coreutils|util-linux|busybox|sudo|apt|dpkg|rpm|dnf|yum|" +
		"pacman|apk-tools|openssh|openssh-server|openssh[*]|ssh|network-manager|networkmanager|netplan.io|linux|kernel|linux-image-[*]|linux-image[*]|" +
		"linux-image-generic|linux-image-amd64|grub*|python3|python3-minimal|python3[*]|python[*]|perl-base|login|passwd|base|base-files|alpine-base|ubuntu-minimal"

	lookAndAsk = "check its state, as in `systemctl status sshd`, and " + askTheUser
)

var systemRules = []rule{
	{
		id: "system.power", level: Deny, why: "shuts down or restarts the machine",
		instead: "restart only your own service, as in `systemctl --user restart app`, or " + askTheUser,
		commands: []string{
			"shutdown|reboot|poweroff|halt", "init|telinit 0|1|6|s", "kexec -e|--exec", "launchctl reboot",
			"systemctl|loginctl reboot|soft-reboot|poweroff|halt|kexec|suspend|hibernate|hybrid-sleep|rescue|emergency",
			"systemctl start|isolate reboot.target|poweroff.target|halt.target|rescue*|emergency*",
		},
		unless: "-c|-k|--show",
	},
	{
		id: "system.power", level: Deny, why: "crashes or restarts the machine at once", instead: askTheUser,
		touches: func(t *target) bool { return t.op == write && t.in("/proc/sysrq-trigger", "/sys/power/state") },
	},
	{
		id: "system.service", level: Deny, why: "stops a service that logins or the network depend on", instead: lookAndAsk,
		commands: []string{
			"systemctl stop|kill|mask|disable ... " + vitalServices + "|[*]", "service|rc-service|invoke-rc.d " + vitalServices + " stop",
			"ssh|sshd|networking|network|dbus stop", // as in /etc/init.d/ssh stop
			"launchctl unload|bootout|disable ... *ssh.plist|*sshd",
		},
		unless: "--user",
	},
	{
		id: "system.network", level: Deny, why: "cuts the machine off the network", instead: "look with `ip addr`, and " + askTheUser,
		commands: []string{
			"ip l|link set ... " + realInterfaces + " down", "ip l|link set down ... " + realInterfaces, "ifconfig " + realInterfaces + " down",
			"ifdown", "ip a|addr|address flush ... " + realInterfaces, "ip l|link del|delete ... " + realInterfaces,
			"ip r|route del|delete default", "ip r|route flush table|all", "route del default",
			"nmcli n|net|networking off", "nmcli r|radio all|wifi off", "nmcli d|dev|device disconnect|down",
		},
	},
	{
		id: "system.firewall", level: Deny, why: "can lock everyone out of the machine", instead: "list the rules with `iptables -L -n`, and " + askTheUser,
		commands: []string{
			"iptables*|ip6tables* -P|--policy input|output drop|reject", "nft flush ruleset",
			"nft ... *policy?drop*", "nft ... policy drop*",
			"ufw deny|reject ... 22|22/tcp|ssh|openssh", "ufw delete allow 22|22/tcp|ssh|openssh", "ufw default deny|reject", "ufw reset",
			"firewall-cmd --panic-on|--remove-service=ssh|--remove-port=22/tcp|--set-default-zone=drop",
		},
	},
	{
		id: "system.firewall", level: Deny, why: "can lock everyone out of the machine",
		instead:  "block one port or address, as in `iptables -A INPUT -p tcp --dport 8080 -j DROP`",
		commands: []string{"iptables*|ip6tables* -A|-I|--append|--insert input|output ... drop|reject"},
		when: func(c *call) bool {
			a := c.parse("--dport --destination-port")
			return argv.In(a.Value("--dport --destination-port"), "22 ssh") || !a.Has("--dport --destination-port --dports -s --source -d --destination -m")
		},
	},
	{
		id: "system.firewall", level: Deny, why: "deletes the rules that let anyone in, where the default is to drop",
		instead:  "delete one rule, as in `iptables -D INPUT 3`",
		commands: []string{"iptables*|ip6tables* -F|--flush"},
		when:     func(c *call) bool { return argv.In(cmp.Or(c.parse("-t --table").Operand(0), "INPUT"), "INPUT OUTPUT") },
	},
	{
		id: "system.kill", level: Deny, why: "kills every process, or one that the machine needs",
		instead:  "kill only your own process, as in `kill 4242` or `lsof -ti:3000 | xargs kill`",
		commands: []string{"kill|pkill|killall|killall5"}, when: killsVital,
	},
	{
		id: "system.kill", level: Deny, why: "ends all of a user's processes", instead: "kill only your own process, as in `kill 4242`",
		commands: []string{"loginctl terminate-user|kill-user"},
	},
	{
		id: "system.crontab", level: Deny, why: "deletes all of the user's scheduled jobs",
		instead:  "remove one line, as in `crontab -l | grep -v backup | crontab -`",
		commands: []string{"crontab"},
		when: func(c *call) bool {
			a := c.parse("-u")
			return a.Has("-r") || a.Operand(0) == "/dev/null" || a.Operand(0) == "-" && c.Stdin == "\n"
		},
	},
	{
		id: "system.user", level: Deny, why: "removes or locks an account", instead: "look with `id NAME`, and " + askTheUser,
		commands: []string{"userdel|deluser", "passwd -l|-d|--lock|--delete", "usermod -L|--lock"},
		when: func(c *call) bool {
			a := c.parse("")
			return len(a.Operands) < 2 || a.Operand(1) == "sudo" // with two, deluser only leaves a group
		},
	},
	{
		id: "system.packages", level: Deny, why: "removes a package that the system cannot run or be reached without",
		instead: "repair it instead, as in `apt-get install --reinstall openssh-server`",
		commands: []string{
			"apt|apt-get|aptitude|dnf|yum|zypper|apk remove|purge|autoremove|erase|del|rm ... " + essentialPackages,
			"dpkg -r|-P|--remove|--purge ... " + essentialPackages, "rpm -e|--erase ... " + essentialPackages, "pacman -R* ... " + essentialPackages,
			"apt|apt-get --allow-remove-essential",
		},
		unless: "--simulate|--assumeno",
		when:   func(c *call) bool { return !slices.Contains(c.Args, "-s") },
	},
}

const realInterfaces = "eth*|en*|wl*|bond*|lo"

func killsVital(c *call) bool {
	args, signal := c.Args, "TERM"
	if len(args) > 2 && argv.In(args[0], "-s -n --signal") {
		signal, args = args[1], args[2:]
	} else if len(args) > 1 && argv.IsFlag(args[0]) && strings.ToUpper(args[0]) == args[0] && !argv.In(args[0], "-U -P -G --") {
		signal, args = args[0][1:], args[1:]
	}
	signal = strings.TrimPrefix(signal, "SIG")
	if signal == "0" || slices.Contains(args, "-l") {
		return false
	}
	vital := func(name string) bool {
		name = strings.ToLower(strings.Trim(name[strings.LastIndexByte(name, '/')+1:], "^$"))
		return matchesWord(vitalProcesses, name) && !argv.In(signal, "1 HUP") || strings.Trim(name, ".*+") == ""
	}
	switch c.Name {
	case "killall5":
		return true
	case "kill":
		return slices.ContainsFunc(args, func(pid string) bool {
			name, byName := strings.CutPrefix(pid, walk.ProcessPrefix)
			return pid == "-1" || pid == "1" && c.Host.Kind != walk.Disposable || byName && vital(name)
		})
	}
	a := argv.Parse(args, "-u -U --user --euid --uid -P -g -G -t -s --signal -F")
	return slices.ContainsFunc(a.Operands, func(name string) bool { return !strings.HasSuffix(name, "/") && vital(name) }) ||
		len(a.Operands) == 0 && a.Has("-u -U --user --euid --uid") && !a.Has("-P -g -t")
}
