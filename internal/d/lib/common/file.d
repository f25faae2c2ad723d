/* Flags of open(). Those that differ between architectures are in machine.d. */
enum {
	O_RDONLY = 0, O_WRONLY = 01, O_RDWR = 02, O_ACCMODE = 03, O_CREAT = 0100, O_EXCL = 0200,
	O_NOCTTY = 0400, O_TRUNC = 01000, O_APPEND = 02000, O_NONBLOCK = 04000, O_NDELAY = 04000,
	O_DSYNC = 010000, O_ASYNC = 020000, O_NOATIME = 01000000, O_CLOEXEC = 02000000,
	O_SYNC = 04010000, O_RSYNC = 04010000, O_PATH = 010000000,
};

inline int AT_FDCWD = -100;

typedef struct fileinfo {
	string fi_name;
	string fi_dirname;
	string fi_pathname;
	offset_t fi_offset;
	string fi_fs;
	string fi_mount;
	int fi_oflags;
} fileinfo_t;

inline string __mount_point[struct vfsmount *mount, struct path *scratch] =
	(scratch->mnt = mount, scratch->dentry = mount->mnt_root, d_path(scratch));

translator fileinfo_t < struct file *F > {
	fi_name = F == NULL ? "<none>" : stringof(F->f_path.dentry->d_name.name);
	fi_dirname = F == NULL ? "<none>" : dirname(d_path(&F->f_path));
	fi_pathname = F == NULL ? "<none>" : d_path(&F->f_path);
	fi_offset = F == NULL ? 0 : F->f_pos;
	fi_fs = F == NULL ? "<none>" : stringof(F->f_inode->i_sb->s_type->name);
	fi_mount = F == NULL ? "<none>" : __mount_point[F->f_path.mnt, alloca(sizeof (struct path))];
	fi_oflags = F == NULL ? 0 : F->f_flags;
};

inline struct file *__file_in[struct fdtable *table, unsigned int fd] =
	table != NULL && fd < table->max_fds ? table->fd[fd] : NULL;

inline fileinfo_t fds[int fd] = xlate <fileinfo_t> (fd_file[fd]);

/* A thread that is exiting has neither. */
inline string cwd = curthread->fs == NULL ? "<none>" : d_path(&curthread->fs->pwd);
inline string root = curthread->fs == NULL ? "<none>" : d_path(&curthread->fs->root);
