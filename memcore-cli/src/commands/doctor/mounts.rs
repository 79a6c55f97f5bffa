//! Detects the type of the file system that holds a folder.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Risk {
    /// An in-memory file system, which a restart empties.
    Memory,
    /// WSL2's view of a Windows drive, or a virtual machine's of its host.
    HostDrive,
    Network,
    /// A file system in user space, whose locks may or may not work.
    Fuse,
    /// A container's own layer.
    Container,
}

pub fn risk(file_system: &str) -> Option<Risk> {
    Some(match file_system {
        "tmpfs" | "ramfs" | "devtmpfs" => Risk::Memory,
        "9p" | "v9fs" | "drvfs" | "virtiofs" | "vboxsf" | "fakeowner" | "fuse.grpcfuse" => {
            Risk::HostDrive
        }
        "nfs" | "nfs4" | "cifs" | "smb3" | "smbfs" | "afs" | "afpfs" | "webdav" | "ceph"
        | "lustre" => Risk::Network,
        "fuse.sshfs" | "fuse.rclone" | "fuse.s3fs" | "fuse.gcsfuse" | "fuse.glusterfs" => {
            Risk::Network
        }
        "overlay" | "fuse.fuse-overlayfs" => Risk::Container,
        name if name.contains("fuse") => Risk::Fuse,
        _ => return None,
    })
}

/// Returns the type of the file system that holds `folder`, which must be canonical.
pub fn file_system(folder: &Path) -> Option<String> {
    let table = std::fs::read("/proc/self/mounts").unwrap_or_default();
    let listed = in_table(&String::from_utf8_lossy(&table), folder).map(str::to_owned);
    // The mount table has the exact name, but it may be missing, or may list a mount that another
    // now covers.
    let asked = from_statfs(folder);
    if listed.as_deref().and_then(risk).is_some() { listed } else { asked.or(listed) }
}

/// Returns the type of the deepest mount that contains `folder`. If several share that mount point,
/// the last one listed wins.
fn in_table<'a>(table: &'a str, folder: &Path) -> Option<&'a str> {
    let mounts = table.lines().filter_map(|mount| {
        let mut fields = mount.split(' ').skip(1);
        let escapes = [(r"\040", " "), (r"\011", "\t"), (r"\012", "\n"), (r"\134", r"\")];
        let point = escapes
            .iter()
            .fold(fields.next()?.to_owned(), |point, (code, text)| point.replace(code, text));
        folder.starts_with(&point).then_some((point.len(), fields.next()?))
    });
    mounts.max_by_key(|(depth, _)| *depth).map(|(_, name)| name)
}

#[cfg(target_os = "linux")]
fn from_statfs(folder: &Path) -> Option<String> {
    let name = match rustix::fs::statfs(folder).ok()?.f_type as u32 {
        0x0102_1997 => "9p",
        0x0102_1994 => "tmpfs",
        0x6573_5546 => "fuse",
        0x6969 => "nfs",
        0xFF53_4D42 | 0xFE53_4D42 => "cifs",
        _ => return None,
    };
    Some(name.to_owned())
}

#[cfg(target_os = "macos")]
fn from_statfs(folder: &Path) -> Option<String> {
    let name = rustix::fs::statfs(folder).ok()?.f_fstypename;
    Some(name.iter().take_while(|byte| **byte != 0).map(|byte| char::from(*byte as u8)).collect())
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn from_statfs(_: &Path) -> Option<String> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mount_decides_and_not_the_name_of_the_folder() {
        let table = "/dev/sdc / ext4 rw 0 0\n\
            C:\\134 /win/c 9p rw,aname=drvfs 0 0\n\
            /dev/sdd /win/c/linux ext4 rw 0 0\n\
            /dev/sde /srv/team\\040share ext4 rw 0 0\n\
            files:/export /srv/team\\040share nfs4 rw 0 0\n";
        let risk_at = |folder: &str| risk(in_table(table, Path::new(folder)).unwrap());
        assert_eq!(risk_at("/win/c/Users/store"), Some(Risk::HostDrive));
        assert_eq!(risk_at("/srv/team share/store"), Some(Risk::Network));
        assert_eq!(["/mnt/c/store", "/win/cache", "/win/c/linux/store"].map(risk_at), [None; 3]);
    }
}
