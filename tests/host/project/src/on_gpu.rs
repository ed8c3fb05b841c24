pub fn describe() -> String {
    let variable = option_env!("PROJECT_VARIABLE").unwrap_or("unset");
    format!("edition 1, {}, {variable}", include_str!("word.txt"))
}
