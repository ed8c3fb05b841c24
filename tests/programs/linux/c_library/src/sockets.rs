use std::mem::zeroed;
use std::ptr::{null, null_mut};

use libc::*;

pub unsafe fn run() {
    let fd = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, IPPROTO_UDP);
    interfaces(fd);
    let mut list = null_mut();
    let hints = addrinfo {
        ai_socktype: SOCK_DGRAM,
        ai_flags: AI_NUMERICHOST,
        ..zeroed()
    };
    let refused = show!(getaddrinfo(
        c"no number".as_ptr(),
        null(),
        &hints,
        &mut list
    ));
    println!("{}", crate::text(gai_strerror(refused)));
    show!(getaddrinfo(
        c"127.0.0.1".as_ptr(),
        c"0".as_ptr(),
        &hints,
        &mut list
    ));
    show!(bind(fd, (*list).ai_addr, (*list).ai_addrlen));
    freeaddrinfo(list);

    let (mut own, mut length): (sockaddr_storage, socklen_t) = (zeroed(), 128);
    show!(getsockname(fd, (&raw mut own).cast(), &mut length));
    show!(sendto(
        fd,
        b"to myself".as_ptr().cast(),
        9,
        0,
        (&raw const own).cast(),
        length
    ));
    show!(poll(
        &mut pollfd {
            fd,
            events: POLLIN,
            revents: 0
        },
        1,
        5000
    ));
    let (mut data, mut short, mut room) = ([0_u8; 4], [9_u8; 4], 2);
    show!(recvfrom(
        fd,
        data.as_mut_ptr().cast(),
        4,
        MSG_TRUNC,
        short.as_mut_ptr().cast(),
        &mut room
    ));
    println!("{data:?} {short:?} {room}");
    show!(recv(fd, data.as_mut_ptr().cast(), 4, 0));

    let (mut value, mut size): (c_int, socklen_t) = (1, 4);
    show!(setsockopt(
        fd,
        SOL_SOCKET,
        SO_REUSEPORT,
        (&raw const value).cast(),
        size
    ));
    show!(getsockopt(
        fd,
        SOL_SOCKET,
        SO_TYPE,
        (&raw mut value).cast(),
        &mut size
    ));
    println!("{value} {size}");
    show!(accept(fd, null_mut(), null_mut()));
    pass_a_descriptor();
}

unsafe fn pass_a_descriptor() {
    let (mut pair, mut ends) = ([0; 2], [0; 2]);
    show!(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair.as_mut_ptr()) + pipe(ends.as_mut_ptr()));
    let (mut control, mut byte) = ([0_u64; 8], 5_u8);
    let mut data = iovec {
        iov_base: (&raw mut byte).cast(),
        iov_len: 1,
    };
    let mut header = msghdr {
        msg_iov: &raw mut data,
        msg_iovlen: 1,
        msg_control: control.as_mut_ptr().cast(),
        msg_controllen: CMSG_SPACE(4) as usize,
        ..zeroed()
    };
    let message = CMSG_FIRSTHDR(&header);
    *message = cmsghdr {
        cmsg_len: CMSG_LEN(4) as usize,
        cmsg_level: SOL_SOCKET,
        cmsg_type: SCM_RIGHTS,
    };
    let carried = CMSG_DATA(message).cast::<c_int>();
    *carried = 900;
    show!(sendmsg(pair[0], &header, 0));
    *carried = ends[1];
    show!(sendmsg(pair[0], &header, 0));
    header.msg_controllen = 64;
    show!(recvmsg(pair[1], &mut header, 0));
    println!(
        "{} {} {}",
        header.msg_controllen,
        header.msg_flags,
        *carried != ends[1]
    );
    show!(write(*carried, b"!".as_ptr().cast(), 1));
    show!(read(ends[0], (&raw mut byte).cast(), 1));
    println!("{}", byte as char);
}

unsafe fn interfaces(fd: c_int) {
    let mut request: ifreq = zeroed();
    request.ifr_ifru.ifru_ifindex = 1;
    show!(ioctl(fd, SIOCGIFNAME, &raw mut request));
    println!("{}", crate::text(request.ifr_name.as_ptr()));
    for command in [SIOCGIFINDEX, SIOCGIFMTU, SIOCGIFFLAGS, SIOCGIFADDR] {
        request.ifr_ifru = zeroed();
        show!(ioctl(fd, command, &raw mut request));
        let answer = request.ifr_ifru.ifru_addr;
        println!("{} {:?}", answer.sa_family, answer.sa_data);
    }
}
