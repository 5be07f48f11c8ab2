"""What is stored about each student's work, and the marks, feedback and gradebooks made from it."""
