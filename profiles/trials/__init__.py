"""`capstore test`: asking the real host programs what they see."""
