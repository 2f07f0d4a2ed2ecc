# SPDX-License-Identifier: GPL-2.0
# Built only by Debian's rpmbuild, and never installed: the names of other packages are untested.

Name:           itrace
Version:        @VERSION@
Release:        1%{?dist}
Summary:        Instruction and branch tracer that needs no trace hardware
License:        GPL-2.0-only AND LGPL-2.1-only
Source0:        %{name}-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64 ppc64le

BuildRequires:  gcc make binutils-devel elfutils-devel libpfm-devel libseccomp-devel
BuildRequires:  libzstd-devel xz-devel zlib-devel zydis-devel opencsd-devel
%ifarch x86_64
BuildRequires:  libipt-devel
Recommends:     libipt
%endif
# These libraries and libipt are opened with dlopen(), so rpm cannot see them.
Requires:       kmod libpfm
Recommends:     llvm-libs elfutils-debuginfod-client opencsd
Suggests:       gdb
Recommends:     %{name}-dkms = %{version}-%{release}

%global settings PREFIX=%{_prefix} LIBDIR=%{_libdir} WERROR=

%description
itrace records exactly what chosen processes execute: every instruction with
its loads and stores, or every branch. This package has the command.

%package dkms
Summary:        Source of the itrace kernel module
License:        GPL-2.0-only
BuildArch:      noarch
Requires:       dkms
Requires(preun): dkms kmod

%description dkms
DKMS builds the module for each kernel whose kernel-devel is installed.

%package -n libitrace
Summary:        Library that reads itrace's traces and controls its module
License:        LGPL-2.1-only
Recommends:     llvm-libs

%description -n libitrace
The shared library of itrace.

%package -n libitrace-devel
Summary:        Development files for libitrace
License:        LGPL-2.1-only AND MIT AND GPL-2.0-only AND GPL-2.0-only WITH Linux-syscall-note
Requires:       libitrace%{?_isa} = %{version}-%{release}

%description -n libitrace-devel
Headers for reading traces, for output plug-ins, for traced programs and for
other kernel modules.

%prep
%autosetup

%build
%set_build_flags
%make_build -C userspace %{settings}

%install
%make_install -C userspace %{settings} install-dkms
# rpm finds the soname only of a library that is executable.
chmod 755 %{buildroot}%{_libdir}/libitrace.so.1
rm -r %{buildroot}%{_libdir}/libitrace.a %{buildroot}%{_datadir}/doc

# After the earlier package has gone, as that may remove the same version.
%posttrans dkms
dkms install -m %{name} -v %{version} || :

%preun dkms
dkms remove -m %{name} -v %{version} --all || :
if [ $1 = 0 ] && [ -d /sys/module/itrace ]; then
	rmmod itrace || :
fi

%files
%license COPYING
%doc README.md sysfs-docs
%{_bindir}/itrace
%dir %{_prefix}/lib/itrace
%{_datadir}/bash-completion/
%{_mandir}/man1/*

%files dkms
%{_usrsrc}/%{name}-%{version}/

%files -n libitrace
%{_libdir}/libitrace.so.1

%files -n libitrace-devel
%doc userspace/examples
%{_includedir}/itrace/
%{_libdir}/libitrace.so
%{_libdir}/pkgconfig/libitrace.pc
%{_datadir}/systemtap/
%{_mandir}/man3/*
