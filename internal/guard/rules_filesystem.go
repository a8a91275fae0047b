package guard

import (
	"path"
	"slices"
	"strings"

	"pcop/internal/guard/walk"
)

const (
	deleteByName = "delete only what you need to, by name, inside the project or a temp folder, as in `rm -rf build`"
	useAnImage   = "work on an image file, as in `truncate -s 64M disk.img && mkfs.ext4 disk.img`"
)

var filesystemRules = []rule{
	{
		id: "filesystem.system", level: Deny, why: "deletes the system's own files", instead: deleteByName,
		touches: func(t *target) bool { return t.loss == systemLoss },
	},
	{
		id: "filesystem.home", level: Deny, why: "deletes the home folder or personal files in it", instead: deleteByName,
		touches: func(t *target) bool { return t.loss == homeLoss },
	},
	{
		id: "filesystem.workspace", level: Deny, why: "deletes the whole project, with its uncommitted work", instead: deleteByName,
		touches: func(t *target) bool { return t.loss == workspaceLoss },
	},
	{
		id: "filesystem.unknown-target", level: Confirm, why: "acts on a whole tree whose path is not known until it runs, and could be / or the home folder",
		instead: "write the path out, or set the variable in the same command, as in `dir=build; rm -rf \"$dir\"`",
		touches: func(t *target) bool {
			return t.guessed && t.vital(trimEverything(t.path)) != noLoss && (t.op != permitTree || isGlob(t.path))
		},
	},
	{
		id: "filesystem.outside", level: Confirm, why: "deletes files outside the project",
		instead: "move them aside so that they can be brought back, as in `mv ../old /tmp/old`",
		touches: func(t *target) bool { return t.loss == outsideLoss },
	},
	{
		id: "filesystem.permissions", level: Deny, why: "changes the owner or mode of a system or home folder, which cannot be put back",
		instead: "change only the project's files, as in `chmod -R u+w vendor`",
		touches: wrecksPermissions,
	},
	{
		id: "filesystem.disk", level: Deny, why: "overwrites a disk", instead: useAnImage,
		touches: func(t *target) bool { return t.op == write && isDisk(t.path) },
	},
	{
		id: "filesystem.disk", level: Deny, why: "erases a disk or its partitions", instead: useAnImage,
		commands: []string{
			"mkfs|mkfs.*|mke2fs|mkswap|mkdosfs|mkntfs|newfs*|blkdiscard|pvcreate|pvremove",
			"wipefs -a|--all|-o|--offset",
			"sgdisk -Z|-z|-o|-d|-n|--zap*|--clear|--delete|--new",
			"parted ... mklabel|mktable|mkpart|rm|resizepart",
			"cryptsetup luksFormat|erase|luksErase", "nvme format|sanitize", "badblocks -w",
			"hdparm --security-erase*", "mdadm --zero-superblock|--create",
		},
		unless: "--no-act",
		when:   namesDisk,
	},
	{
		id: "filesystem.disk", level: Deny, why: "rewrites a disk's partitions", instead: "look without changing, as in `fdisk -l`",
		commands: []string{"fdisk|sfdisk|gdisk|cfdisk"}, unless: "-l|--list|-d|--dump|-J|--json|-s|-V", when: namesDisk,
	},
	{
		id: "filesystem.volume", level: Deny, why: "destroys a storage volume", instead: "list what is there, as in `lsblk -f`, and " + askTheUser,
		commands: []string{"lvremove|vgremove", "zpool|zfs destroy", "diskutil erase*|zeroDisk|secureErase|partitionDisk|reformat"},
		unless:   "-n|--test",
	},
}

func wrecksPermissions(t *target) bool {
	p := trimEverything(t.path)
	if t.op != permit && t.op != permitTree || t.guessed || t.isScratch(t.path) || p == t.workspace() && p != t.places().home && p != "/" {
		return false
	}
	if t.op == permit && fixedPart(t.path) == t.path {
		return t.vital(p) == systemLoss
	}
	p = fixedPart(p)
	return covers(p, t.places().home) && (t.op == permitTree || p != t.places().home || t.path == p+"/*") || t.vital(p) == systemLoss ||
		under(p, "/bin", "/sbin", "/lib", "/lib64", "/usr/bin", "/usr/sbin", "/etc/ssh", "/etc/pam.d", "/System") ||
		depth(p) == 2 && under(p, "/usr", "/var/lib", "/var/log", "/home", "/Users") && p != t.places().home
}

func isDisk(p string) bool {
	name, ok := strings.CutPrefix(path.Clean(p), "/dev/")
	return ok && matchesWord("sd*|hd[a-z]*|vd*|xvd*|nvme*|mmcblk*|disk*|rdisk*|md*|dm-*|mapper/*|vg*/*|*-vg/*|root|mem|kmem", name)
}

// namesDisk reports whether an operand is a disk, or is in a variable that the line did not set.
func namesDisk(c *call) bool {
	return slices.ContainsFunc(c.Args, func(arg string) bool {
		return arg == walk.Inherited || slices.ContainsFunc(c.resolve(touch{write, arg}), func(t *target) bool {
			return strictlyIn("/dev", t.path) && !under(t.path, "/dev/loop*", "/dev/shm", "/dev/null", "/dev/zram*", "/dev/ram*")
		})
	})
}
