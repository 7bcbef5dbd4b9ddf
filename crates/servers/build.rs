//! The compiler watches the page's files, which are embedded, but would not notice a new one.

fn main() {
    println!("cargo::rerun-if-changed=../../page/www");
}
