//! Names the shared library as `scripts/install-c` installs it. The number is the ABI version.

fn main() {
    match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("macos") => {
            println!("cargo::rustc-cdylib-link-arg=-Wl,-install_name,@rpath/libmemcore.1.dylib")
        }
        Ok("windows") => {}
        _ => println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libmemcore.so.1"),
    }
    println!("cargo::rerun-if-changed=build.rs");
}
