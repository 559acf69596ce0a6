package service

var ParentOf = parentOf
