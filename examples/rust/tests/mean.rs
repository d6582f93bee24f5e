#[test]
fn mean_of_two() {
    assert_eq!(stats::mean(&[2, 4]), 3);
}
