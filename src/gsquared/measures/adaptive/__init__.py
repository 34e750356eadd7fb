"""The adaptive test: a mixture of Bayes factors on features of the ranks. It is this project's own."""
